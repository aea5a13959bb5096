"""Files and containers to typed columns, labels to codes, and back."""
