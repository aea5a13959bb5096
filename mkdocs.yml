site_name: Counterpoise
use_directory_urls: false
exclude_docs: "*.py"
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
nav:
  - Start:
      - index.md
      - tutorial.md
      - choosing-a-remedy.md
      - migration.md
  - Tasks:
      - diagnose.md
      - findings.md
      - compare.md
      - study.md
      - scaling-out.md
  - Methods:
      - overlap.md
      - measures.md
      - distances.md
      - priors-and-weights.md
      - discriminant.md
      - sampling.md
      - under-sampling.md
      - ensembles.md
      - pipelines.md
      - metrics.md
  - Reference:
      - commands.md
      - files.md
      - api.md
      - limits.md
      - benchmarks.md
      - architecture.md
