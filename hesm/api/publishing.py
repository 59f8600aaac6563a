"""Sends MLflow a finished run's figures, files and model."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from hesm.core.journal import Event, select
from hesm.tracking.metrics import of_result
from hesm.tracking.mlflow_run import MlflowRun
from hesm.tracking.result import Result
from hesm.tracking.tracker import Tracker


def publish(tracker: Tracker, events: Sequence[Event], result: Result) -> bool:
    """Returns whether all arrived. It may be repeated."""
    folder = Path(result.folder)
    ends = [each for each in select(events, "end") if each["status"] == "finished"]
    when = events[0]["tracking"]["began"] + ends[-1]["elapsed"]

    def send(run: MlflowRun) -> None:
        # An extended run finishes again, at the next step.
        run.log_points((point, when) for point in of_result(result, step=len(ends) - 1))
        run.log_tags({"architecture": result.best.text})
        run.log_files(x for x in folder.iterdir() if x.is_file() and not x.name.startswith("."))
        if result.image_size:
            run.log_model(_as_onnx(folder))

    return tracker.flush(send)


def _as_onnx(folder: Path) -> bytes:
    from hesm.shipping.export import export
    from hesm.shipping.model import Model

    with tempfile.TemporaryDirectory() as scratch:
        export(Model.load(folder), "onnx", file := Path(scratch, "model.onnx"))
        return file.read_bytes()
