"""A run's folder, journal and listeners, from its start or resumption to its end."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import tomli_w
from filelock import FileLock, Timeout

from hesm.api.folder import NewFolder, PathLike
from hesm.api.publishing import publish
from hesm.core import InputError
from hesm.core.errors import StorageError, storing
from hesm.core.journal import Journal, Listener
from hesm.files import replace_file
from hesm.tracking.result import Result, summarise
from hesm.tracking.stored import (
    BUDGETS,
    CONFIG_FILE,
    FORMAT,
    JOURNAL_FILE,
    RESULT_FILE,
    TRIALS_FILE,
    StoredRun,
    current_config,
)
from hesm.tracking.terminal import Terminal
from hesm.tracking.tracker import Tracker, new_tracking
from hesm.tracking.trials import TrialsFile

LOCK_FILE = ".lock"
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
        self._tracker: Tracker | None = None
        self._changes: Mapping[str, Any] = {}
        self._cleanup = ExitStack()
        self.stored: StoredRun | None = None
        self.terminal = Terminal(progress)

    def __enter__(self) -> Self:
        self._cleanup.enter_context(self.terminal)
        return self

    def __exit__(self, *exception: Any) -> None:
        self._cleanup.close()

    def reopen(self, folder: Path, changes: Mapping[str, Any]) -> StoredRun:
        """Take over a stored run. `changes` are to its top-level settings."""
        self._lock(folder)
        self.stored, self._changes = StoredRun.open(folder), changes
        self._started -= self.stored.events[-1]["elapsed"]
        self._is_tracked = bool(self.stored.start.get("tracking"))
        return self.stored

    def seconds(self, allowed: float | None, logs_model: bool) -> float | None:
        """When measuring must end, on the journal's clock, for the run to take `allowed`."""
        reserve = CLOSING_SECONDS + MODEL_LOGGING_SECONDS * (logs_model and self._is_tracked)
        return allowed and allowed - min(reserve, allowed / 4)

    def deadline(self, seconds: float | None) -> float | None:
        """The same moment on `time.monotonic`, for loading. A resumed run is never refused."""
        return None if self.stored else seconds and self._started + seconds

    @contextmanager
    def recording(self, name: str, config: Mapping[str, Any], **facts: Any) -> Iterator[None]:
        if self.stored:
            _check_same_source(self.stored, facts)
            self.continue_journal()
            is_extended = any(key in BUDGETS for key in self._changes)
            self.journal.write("rebase" if is_extended else "resume", settings=self._changes)
        else:
            tracking = new_tracking(name) if self._is_tracked else None
            self.folder = self._new_folder.claim(name, JOURNAL_FILE)
            self.journal = Journal(self.folder / JOURNAL_FILE, self._listeners(), self._started)
            config = _without_none(config)
            self.journal.write("start", format=FORMAT, config=config, tracking=tracking, **facts)
            self._lock(self.folder)
        try:
            text = tomli_w.dumps(current_config(self.journal.events))
            replace_file(self.folder / CONFIG_FILE, text.encode(errors="replace"))
            with storing(self.folder):
                (self.folder / RESULT_FILE).unlink(missing_ok=True)  # of a run that now goes on
            self._start_tracker()
            yield
        except BaseException as error:
            status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
            if not isinstance(error, StorageError):  # the last line may be torn
                with suppress(StorageError):
                    self.journal.write("end", status=status, error=str(error))
            error.add_note(f"To go on: hesm resume {self.folder}")
            if self._tracker:
                self._tracker.flush()
            raise

    def continue_journal(self) -> None:
        """Drop a torn last line, and bring the journal's readers up to date."""
        assert self.stored
        self.folder, past = self.stored.folder, self.stored.events
        path, listeners = self.folder / JOURNAL_FILE, self._listeners()
        with storing(path), self.terminal.catching_up(self.stored.config | dict(self._changes)):
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
            for event in past:
                for listener in listeners:
                    listener(event)
        self.journal = Journal(path, listeners, self._started, past)

    def finish(self, winner: int, **verdict: Any) -> Result:
        is_reachable = bool(self._tracker and self._tracker.flush())
        if self._tracker and not is_reachable:
            self.journal.write("note", text=self._tracker.problem)
        mlflow = self._tracker and self._tracker.reference
        self.journal.write("end", status="finished", winner=winner, mlflow=mlflow, **verdict)
        return self.hand_over(is_reachable)

    def hand_over(self, send: bool = True) -> Result:
        """Write a finished run's result, and send MLflow what it lacks."""
        result = self._write_result()
        if send and self._start_tracker() and self._tracker:
            if publish(self._tracker, self.journal.events, result):
                self.journal.write("sent", mlflow=self._tracker.reference)
                return result if result.mlflow else self._write_result()
            self.terminal({"event": "note", "text": self._tracker.problem})
        return result

    def _write_result(self) -> Result:
        result = summarise(self.journal.events, str(self.folder))
        text = json.dumps(result.as_json(), indent=2) + "\n"
        replace_file(self.folder / RESULT_FILE, text.encode())
        return result

    def _listeners(self) -> list[Listener]:
        return [self.terminal, TrialsFile(self.folder / TRIALS_FILE)]

    def _start_tracker(self) -> bool:
        if self._is_tracked and self._tracker is None:
            self._tracker = Tracker(self.journal.events)
            self._cleanup.callback(self._tracker.close)
        return self._is_tracked

    def _lock(self, folder: Path) -> None:
        try:
            self._cleanup.enter_context(FileLock(folder / LOCK_FILE, blocking=False))
        except Timeout:
            raise InputError(f"Another process is running {folder}. Stop it, or wait.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


def _check_same_source(stored: StoredRun, facts: Mapping[str, Any]) -> None:
    if stored.digest and stored.digest != facts.get("data", facts).get("digest"):
        what = "images, labels or splits" if "data" in facts else "table's rows or the choices"
        raise InputError(
            f"The {what} are not those that {stored.folder} began with, so old and new scores "
            "would not compare. Put them back, or start a new run."
        )


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, Mapping) else value
        for key, value in values.items()
        if value is not None
    }
