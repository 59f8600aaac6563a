"""The readers of a run: the terminal, trials.csv, the report, comparisons and MLflow."""
