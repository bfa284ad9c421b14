"""Walk-forward tests: folds, the driver, metrics and verdicts."""
