"""Why each failing test fails. docs/migration.md explains the kinds."""

from collections.abc import Callable
from dataclasses import dataclass

from tools.imblearn_suite.allowances import any_order, any_wording


@dataclass(frozen=True)
class Kind:
    """A cause, and the tests (without `test_` or parameters) of each module that it fails.

    A test counts only if its error holds `sign`, or if it passes under `allowance`.
    """

    name: str
    tests: dict[str, str]
    sign: str | None = None
    allowance: Callable | None = None


KINDS = [
    Kind(
        "Tests its wording",
        {
            "datasets_imbalance": "make_imbalance_error make_imbalance_error_single_class",
            "ensemble_bagging": "warm_start_equal_n_estimators",
            "ensemble_easy_ensemble": "warm_start_equal_n_estimators",
            "ensemble_forest": "balanced_random_forest_error_warning_warm_start",
            "metrics_classification": "sensitivity_specificity_unused_pos_label",
            "metrics_pairwise": "value_difference_metric_categories_error",
            "model_selection_split": "groups_parameter_warning error_on_multiclass",
            "over_sampling_random_over_sampler": "random_over_sampler_shrinkage_error",
            "over_sampling_smote_nc": """smotenc_error smotenc_samplers_one_label
                smotenc_raising_error_all_categorical smote_nc_categorical_features_auto_error""",
            "over_sampling_smoten": "smoten_sparse_input",
            "over_sampling_svm_smote": "svm_smote_not_svm",
        },
        allowance=any_wording,
    ),
    Kind(
        "Tests its internals",
        {
            "combine_smote_enn": "parallelisation",
            "combine_smote_tomek": "parallelisation",
            "ensemble_bagging": "max_samples_consistency",
        },
        sign="has no attribute '_",
    ),
    Kind(
        "Kept rows stay in input order",
        {
            "combine_smote_enn": """sample_regular sample_regular_pass_smote_enn
                validate_estimator_init validate_estimator_default""",
            "under_sampling_allknn": """allknn_fit_resample allknn_fit_resample_mode
                allknn_fit_resample_with_nn_object""",
            "under_sampling_condensed_nearest_neighbour": """cnn_fit_resample
                cnn_fit_resample_with_object""",
            "under_sampling_edited_nearest_neighbours": "enn_fit_resample",
            "under_sampling_nearmiss": """nm_fit_resample_auto nm_fit_resample_nn_obj
                nm_fit_resample_float_sampling_strategy""",
            "under_sampling_one_sided_selection": "oss_fit_resample oss_with_object",
            "under_sampling_random_under_sampler": "rus_fit_resample rus_fit_resample_half",
            "under_sampling_repeated_edited_nearest_neighbours": """renn_fit_resample
                renn_fit_resample_mode renn_fit_resample_mode_object""",
        },
        allowance=any_order,
    ),
    Kind(
        "A drawn vote goes to the larger class",
        {
            "under_sampling_edited_nearest_neighbours": """enn_fit_resample_mode
                enn_fit_resample_with_nn_object"""
        },
        sign="shapes (17, 2), (14, 2)",
    ),
    Kind(
        "A tied vote in SMOTEN goes to the seed",
        {"over_sampling_smoten": "smoten_resampling"},
        sign="Mismatched elements: 1 / 6",
    ),
    Kind(
        "With no seed rows, SMOTE uses the whole class",
        {"over_sampling_borderline_smote": "borderline_smote_no_in_danger_samples"},
        sign="shapes (500, 2), (1047, 2)",
    ),
    Kind(
        "With no seed rows, SMOTE uses the whole class",
        {
            "over_sampling_kmeans_smote": "sample_kmeans_not_enough_clusters",
            "over_sampling_svm_smote": "svm_smote_all_noise",
        },
        sign="DID NOT RAISE",
    ),
    Kind(
        "Input that it refuses works",
        {
            "over_sampling_random_over_sampler": """
                random_over_sampling_heterogeneous_data_smoothed_bootstrap""",
            "over_sampling_smote_nc": "smotenc_categorical_encoder_dropped_columns",
        },
        sign="DID NOT RAISE",
    ),
    Kind(
        "Specificity counts every true negative",
        {"metrics_classification": "sensitivity_specificity_f_binary_single_class"},
        sign="assert 1.0 == 0.0",
    ),
    Kind(
        "Specificity counts every true negative",
        {"metrics_classification": "geometric_mean_sample_weight"},
        sign="Obtained: 0.60858",
    ),
    Kind(
        "Bags keep the classes' shares",
        {"ensemble_bagging": "balanced_bagging_classifier_samplers"},
        sign="Mismatched elements: 3 / 3",
    ),
    Kind(
        "Ensembles draw other rows for a seed",
        {"ensemble_easy_ensemble": "easy_ensemble_classifier_single_estimator"},
        sign="Mismatched elements: 1 / 24",
    ),
    Kind(
        "No deprecated parameter",
        {"ensemble_weight_boosting": "rusboost_algorithm"},
        sign="unexpected keyword argument 'algorithm'",
    ),
]


def kind_of(module, function):
    """The kind under which a test is listed, if any."""
    name = function.removeprefix("test_")
    return next((kind for kind in KINDS if name in kind.tests.get(module, "").split()), None)
