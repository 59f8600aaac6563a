"""Sends MLflow a finished run's figures, files and model."""

from collections.abc import Sequence
from pathlib import Path

from hesm.core.journal import Event, select
from hesm.runs.model import open_model
from hesm.runs.result import Result
from hesm.runs.stored import REPORT_FILE, SAMPLES_FILE
from hesm.views.mlflow.client import MlflowRun
from hesm.views.mlflow.metrics import of_result
from hesm.views.mlflow.tracker import Tracker

WITH_IMAGES = (SAMPLES_FILE, REPORT_FILE)  # the user's images stay on their machine


def publish(tracker: Tracker, events: Sequence[Event], result: Result) -> bool:
    """Returns whether all arrived. It may be repeated."""
    folder = Path(result.folder)
    ends = [each for each in select(events, "end") if each["status"] == "finished"]
    when = events[0]["tracking"]["began"] + ends[-1]["elapsed"]

    def send(run: MlflowRun) -> None:
        # An extended run finishes again, at the next step.
        run.log_points((point, when) for point in of_result(result, step=len(ends) - 1))
        run.log_tags({"architecture": result.best.text})
        files = (x for x in folder.iterdir() if x.is_file() and not x.name.startswith("."))
        run.log_files(x for x in files if x.name not in WITH_IMAGES)
        run.delete_twins()
        model = open_model(folder) if result.image_size else None
        if model and model.has_onnx:
            run.log_model(model.exported("onnx")[0])

    return tracker.flush(send)
