"""Readers of the journal: the result, trials.csv, the progress display and MLflow."""
