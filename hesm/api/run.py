"""A run's folder, journal and listeners, from its start to its end."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from hesm.api.folder import NewFolder, PathLike
from hesm.core.journal import Journal, Listener
from hesm.tracking.mlflow_run import MlflowRun
from hesm.tracking.result import FORMAT, Result, summarise
from hesm.tracking.terminal import Terminal
from hesm.tracking.trials import TrialsFile

if TYPE_CHECKING:
    from hesm.shipping.model import Model

CONFIG_FILE = "config.toml"
JOURNAL_FILE = "journal.jsonl"
RESULT_FILE = "result.json"
TRIALS_FILE = "trials.csv"
CLOSING_SECONDS = 1.0  # kept back from `time`, to save the results
MODEL_LOGGING_SECONDS = 5.0  # and to export the model for MLflow


class Run:
    """Nothing is written before `recording`, so bad input leaves nothing behind."""

    journal: Journal
    folder: Path

    def __init__(self, out: PathLike | None, tracking: bool, progress: bool) -> None:
        self._started = time.monotonic()
        self._new_folder = NewFolder(out)
        self._is_tracked = tracking
        self._tracker: MlflowRun | None = None
        self._problem_noted = False
        self.terminal = Terminal(progress)

    def deadline(self, seconds: float | None, logs_model: bool) -> float | None:
        """When measuring must end, for the whole run to take `seconds`."""
        if seconds is None:
            return None
        reserve = CLOSING_SECONDS + MODEL_LOGGING_SECONDS * (logs_model and self._is_tracked)
        return self._started + seconds - min(reserve, seconds / 4)

    @contextmanager
    def recording(self, name: str, config: Mapping[str, Any], **facts: Any) -> Iterator[None]:
        self.folder = self._new_folder.claim(name, JOURNAL_FILE)
        config = _without_none(config)
        (self.folder / CONFIG_FILE).write_text(tomli_w.dumps(config), "utf-8", errors="replace")
        listeners: list[Listener] = [self.terminal, TrialsFile(self.folder / TRIALS_FILE)]
        if self._is_tracked:
            self._tracker = MlflowRun(name)
            listeners.append(self._tracker)
        self.journal = Journal(self.folder / JOURNAL_FILE, listeners, self._started)
        reference = self._tracker and self._tracker.reference
        self.journal.write("start", format=FORMAT, config=config, mlflow=reference, **facts)
        self._note_tracking_problem()
        try:
            yield
        except BaseException as error:
            status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
            self.journal.write("end", status=status, error=str(error))
            raise

    def keep_model(self, model: "Model") -> None:
        from hesm.shipping.export import export

        model.save(self.folder)
        if self._tracker:
            self._tracker.log_model(partial(export, model, "onnx"))

    def finish(self, winner: int, test_score: float | None = None) -> Result:
        self._note_tracking_problem()
        self.journal.write("end", status="finished", winner=winner, test_score=test_score)
        result = summarise(self.journal.events, str(self.folder))
        (self.folder / RESULT_FILE).write_text(json.dumps(result.as_json(), indent=2) + "\n")
        if self._tracker:
            self._tracker.log_result(result, [x for x in self.folder.iterdir() if x.is_file()])
        return result

    def _note_tracking_problem(self) -> None:
        if self._tracker and self._tracker.problem and not self._problem_noted:
            self._problem_noted = True
            self.journal.write("note", text=self._tracker.problem)


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, Mapping) else value
        for key, value in values.items()
        if value is not None
    }
