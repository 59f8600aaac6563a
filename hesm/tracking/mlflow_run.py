"""Sends a run to MLflow. A failure here ends the tracking, never the run."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hesm.core.journal import Event
from hesm.tracking.metrics import Metrics, Point, of_result
from hesm.tracking.result import Result

EXPERIMENT = "hesm"
FLUSH_SECONDS = 2.0
LONGEST_PARAM = 6000
STATUSES = {"finished": "FINISHED", "interrupted": "KILLED", "failed": "FAILED"}
# MLflow reads these from the environment alone. Its own defaults wait minutes for a dead server.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


def without_credentials(text: str) -> str:
    """Remove `user:password@` and any query from the URIs in `text`."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", re.sub(r"://\S*@", "://", text))


class MlflowRun:
    """A journal listener. It uses its own client, so a user's active run is left alone."""

    def __init__(self, name: str) -> None:
        self.reference: dict[str, str] | None = None
        self.problem: str | None = None
        self._metrics = Metrics()
        self._pending: list[Any] = []
        self._flushed = time.monotonic()
        here = Path.cwd()
        named = os.environ.get("MLFLOW_TRACKING_URI")
        self._uri = named or f"sqlite:///{here / 'mlflow.db'}"
        self._shown_uri = without_credentials(named) if named else self._uri
        for variable, value in ENVIRONMENT.items():
            os.environ.setdefault(variable, value)
        with self._guarded():
            self._client = _client(self._uri)
            self._id = self._client.create_run(self._experiment(), run_name=name).info.run_id
            self.reference = {"tracking_uri": self._shown_uri, "run_id": self._id}

    def _experiment(self) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
        if found := self._client.get_experiment_by_name(name):
            if found.lifecycle_stage == "deleted":
                self._client.restore_experiment(found.experiment_id)
            return found.experiment_id
        # Beside the database, not under whichever folder a later process works in.
        database = self._uri.removeprefix("sqlite:///")
        beside = Path(database).resolve().with_name("mlruns") if database != self._uri else None
        return self._client.create_experiment(name, beside and beside.as_uri())

    def __call__(self, event: Event) -> None:
        if self.problem:
            return
        with self._guarded():
            if event["event"] == "start":
                self._log_start(event)
            self._queue(self._metrics.of_event(event))
            if event["event"] == "end" or time.monotonic() - self._flushed > FLUSH_SECONDS:
                self._flush()
            if event["event"] == "end":
                self._client.set_terminated(self._id, STATUSES[event["status"]])

    def log_model(self, write_onnx: Callable[[Path], Any]) -> None:
        """Log an ONNX model as the artifact `model`, for `mlflow.pyfunc`."""
        if self.problem:
            return
        with self._guarded(), tempfile.TemporaryDirectory() as scratch:
            import mlflow.onnx
            import onnx

            file, folder = Path(scratch, "model.onnx"), Path(scratch, "model")
            write_onnx(file)
            mlflow.onnx.save_model(
                onnx.load(file),
                folder,
                pip_requirements=["onnx", "onnxruntime"],
                onnx_execution_providers=["CPUExecutionProvider"],
                save_as_external_data=False,
            )
            self._client.log_artifacts(self._id, str(folder), "model")

    def log_result(self, result: Result, files: list[Path]) -> None:
        self.log(of_result(result), files, architecture=result.best.text)

    def log(self, points: list[Point], files: list[Path], **tags: str) -> None:
        if self.problem:
            return
        with self._guarded():
            self._queue(points)
            self._flush()
            for name, text in tags.items():
                self._client.set_tag(self._id, name, text[:LONGEST_PARAM])
            for file in files:
                self._client.log_artifact(self._id, str(file))

    def _log_start(self, start: Event) -> None:
        from mlflow.entities import Param

        params = [Param(key, str(x)[:LONGEST_PARAM]) for key, x in _flat(start["config"]).items()]
        self._client.log_batch(self._id, params=params)
        self._client.set_tag(self._id, "metric", start["metric"])

    def _queue(self, points: list[Point]) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        self._pending += [Metric(name, value, now, step) for name, value, step in points]

    def _flush(self) -> None:
        self._client.log_batch(self._id, metrics=self._pending)
        self._pending, self._flushed = [], time.monotonic()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = without_credentials(str(error).replace(self._uri, self._shown_uri))
            self.problem = (
                f"MLflow at {self._shown_uri} failed, so the run goes on without it; the run "
                f"folder has everything. ({reason.partition(chr(10))[0][:200]})"
            )


def _client(uri: str) -> Any:
    from mlflow import MlflowClient

    # It would announce each new table, and print run links to standard output.
    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    return MlflowClient(uri, registry_uri=uri)


def _flat(config: Mapping[str, Any]) -> dict[str, Any]:
    """`surrogate` for the surrogate's name, `surrogate.trees` for its option."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= {key if x == "name" else f"{key}.{x}": each for x, each in value.items()}
        else:
            flat[key] = value
    return flat
