"""Copying a run to MLflow."""
