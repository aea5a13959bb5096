"""Run the tests that imbalanced-learn ships against Counterpoise, and sort each failure."""
