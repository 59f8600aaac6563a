"""One run in MLflow. Each call may be repeated: MLflow keeps a point once for each timestamp."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from hesm.core import InputError
from hesm.runs.config import flat_config
from hesm.views.mlflow.metrics import Point

EXPERIMENT = "hesm"
# Without it, the UI opens on its pages for language models.
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
KEY_TAG = "hesm.key"
LONGEST_PARAM = 6000
SQLITE = "sqlite:///"
DATABASES = r"(sqlite|postgresql|mysql|mssql)[+:]"
SCHEME, QUERY = re.compile(r"([a-z][\w+.-]*)(://)(.*)", re.I | re.S), re.compile("[?#;]")
# MLflow reads these from the environment alone. Its own defaults wait minutes for a dead server.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def without_credentials(uri: str) -> str:
    """Without `user:password@` and any query. A password may hold any character, even unquoted."""
    scheme, slashes, rest = match.groups("") if (match := SCHEME.fullmatch(uri)) else ("", "", uri)
    if not (rest.startswith("/") and scheme.lower() in ("", "file", "sqlite")) and "@" in rest:
        before, _, rest = rest.rpartition("@")
        if QUERY.search(before):  # what follows the @ may be the host, or the end of a secret
            rest = "…"
    return scheme + slashes + QUERY.split(rest)[0]


@dataclass(frozen=True, repr=False)
class Address:
    uri: str
    shown: str  # without credentials
    experiment: str

    @classmethod
    def choose(cls, earlier: Mapping[str, str] | None = None) -> Self:
        """The environment's; else a resumed run's, if still there; else in the working folder."""
        earlier = earlier or {}
        experiment = earlier.get("experiment") or os.environ.get("MLFLOW_EXPERIMENT_NAME")
        if named := os.environ.get("MLFLOW_TRACKING_URI"):
            return cls(named, without_credentials(named), experiment or EXPERIMENT)
        uri = earlier.get("tracking_uri")
        if not uri or (uri.startswith(SQLITE) and not Path(uri[len(SQLITE) :]).parent.is_dir()):
            uri = f"{SQLITE}{Path.cwd() / 'mlflow.db'}"
        return cls(uri, uri, experiment or EXPERIMENT)

    @property
    def database(self) -> Path | None:
        is_local = self.uri.startswith(SQLITE)
        return Path(self.uri[len(SQLITE) :].partition("?")[0]).resolve() if is_local else None

    def explain(self, error: Exception) -> str:
        """A library's message may quote any part of the URI, in any encoding."""
        if self.uri != self.shown and not isinstance(error, InputError):
            return getattr(error, "error_code", type(error).__name__)
        return str(error).partition("\n")[0][:200]


def import_mlflow() -> Any:
    for variable, value in ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    import mlflow

    logging.getLogger("mlflow.store").setLevel(logging.ERROR)  # it would list tables and quote URIs
    return mlflow


class MlflowRun:
    """It uses its own client, so a user's active run is left alone."""

    def __init__(self, address: Address, run_id: str) -> None:
        self._mlflow = import_mlflow()
        self._client = _client(address)
        self.id = run_id

    @classmethod
    def open(cls, address: Address, name: str, key: str) -> Self:
        """Find the run with this `key`, or else create it."""
        if address.database and not address.database.exists():
            _create_database(address.database)
        client = _client(address)
        experiment = _experiment(client, address)
        if found := _with_key(client, experiment, key):
            run = max(found, key=lambda each: len(each.data.metrics))  # any others are empty twins
        else:
            run = client.create_run(experiment, None, {KEY_TAG: key}, name)
        return cls(address, run.info.run_id)

    @classmethod
    def of_journal(cls, address: Address, known: Mapping[str, str]) -> Self:
        """The run that a journal tells of. One that has no id there yet is still to be sent."""
        if "run_id" not in known:
            return cls.open(address, known["name"], known["key"])
        if address.database and not address.database.exists():
            raise LookupError("there is no such file")
        return cls(address, known["run_id"])

    def log_config(self, config: Mapping[str, Any]) -> None:
        param = self._mlflow.entities.Param
        params = [param(key, str(x)[:LONGEST_PARAM]) for key, x in flat_config(config).items()]
        self._client.log_batch(self.id, params=params)

    def log_points(self, points: Iterable[tuple[Point, float]]) -> None:
        """Each point with its time, in seconds since 1970."""
        metric = self._mlflow.entities.Metric
        metrics = [metric(x.name, x.value, round(when * 1000), x.step) for x, when in points]
        self._client.log_batch(self.id, metrics=metrics)

    def log_tags(self, tags: Mapping[str, Any]) -> None:
        tag = self._mlflow.entities.RunTag
        listed = [tag(key, str(x)[:LONGEST_PARAM]) for key, x in tags.items()]
        self._client.log_batch(self.id, tags=listed)

    def log_files(self, files: Iterable[Path]) -> None:
        for file in files:
            self._client.log_artifact(self.id, str(file))

    def log_model(self, onnx_bytes: bytes) -> None:
        """Log an ONNX model as the artifact `model`, for `mlflow.pyfunc`."""
        import mlflow.onnx
        import onnx

        with tempfile.TemporaryDirectory() as scratch:
            mlflow.onnx.save_model(
                onnx.load_from_string(onnx_bytes),
                folder := Path(scratch, "model"),
                pip_requirements=["onnx", "onnxruntime"],
                onnx_execution_providers=["CPUExecutionProvider"],
                save_as_external_data=False,
            )
            self._client.log_artifacts(self.id, str(folder), "model")

    def delete_twins(self) -> None:
        """A slow server may create a run after its client gave up waiting and asked again."""
        own = self._client.get_run(self.id)
        for run in _with_key(self._client, own.info.experiment_id, own.data.tags[KEY_TAG]):
            if run.info.run_id != self.id and not run.data.params:
                self._client.delete_run(run.info.run_id)

    def set_status(self, status: str) -> None:
        if status == "RUNNING":
            self._client.update_run(self.id, status)
        else:
            self._client.set_terminated(self.id, status)


def _client(address: Address) -> Any:
    is_new = address.database and not address.database.exists()
    if re.match(DATABASES, address.uri) and not is_new:
        _check_schema(address.uri)
    return import_mlflow().MlflowClient(address.uri, registry_uri=address.uri)


def _check_schema(uri: str) -> None:
    """MLflow would migrate an older one in place, and the user's own MLflow could not open it."""
    import_mlflow()
    import sqlalchemy
    from mlflow.store.db.utils import _get_latest_schema_revision

    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as connection:
        tables = sqlalchemy.inspect(connection).get_table_names()
        query = sqlalchemy.text("SELECT version_num FROM alembic_version")
        versions = connection.scalars(query).all() if "alembic_version" in tables else []
    if "experiments" in tables and list(versions) != [_get_latest_schema_revision()]:
        raise InputError(
            "it is from another release of MLflow, and is left as it is. Upgrade it with `mlflow "
            "db upgrade`, or set MLFLOW_TRACKING_URI to a new one"
        )


def _with_key(client: Any, experiment: str, key: str) -> list[Any]:
    return client.search_runs([experiment], f"tags.`{KEY_TAG}` = '{key}'")


def _create_database(path: Path) -> None:
    """Made elsewhere and moved here, since MLflow cannot open one that was killed half made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".mlflow-", dir=path.parent, ignore_cleanup_errors=True
    ) as aside:
        draft = Path(aside, path.name)
        _client(Address(f"{SQLITE}{draft}", "", EXPERIMENT))
        # Copied, since the client keeps the draft open, and Windows cannot move an open file.
        copy = Path(shutil.copy(draft, Path(aside, "copy")))
        if not path.exists():
            copy.rename(path)


def _experiment(client: Any, address: Address) -> str:
    name, numbers = address.experiment, count(2)
    while found := client.get_experiment_by_name(name):
        if found.lifecycle_stage != "deleted":
            return found.experiment_id
        name = f"{address.experiment}-{next(numbers)}"  # a deleted one keeps its name
    # Beside the database, not under whichever folder a later process works in.
    beside = address.database and address.database.with_name("mlruns").as_uri()
    return client.create_experiment(name, beside, EXPERIMENT_TAGS)
