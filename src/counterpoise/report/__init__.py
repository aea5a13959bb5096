"""Terminal text, HTML pages and plots of finished results. Nothing here computes a result."""
