"""A run's folder, journal and listeners, from its start or resumption to its end."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import tomli_w
from filelock import FileLock, Timeout

from hesm.core import InputError
from hesm.core.errors import StorageError, storing
from hesm.core.files import PathLike, replace_file
from hesm.core.journal import Journal, Listener
from hesm.runs.folder import NewFolder
from hesm.runs.migrations import FORMAT
from hesm.runs.result import Result, summarise
from hesm.runs.stored import (
    BUDGETS,
    CONFIG_FILE,
    JOURNAL_FILE,
    RESULT_FILE,
    TRIALS_FILE,
    StoredRun,
    current_config,
)
from hesm.views.mlflow.publishing import publish
from hesm.views.mlflow.tracker import Tracker, new_tracking
from hesm.views.terminal import Terminal
from hesm.views.trials import TrialsFile

LOCK_FILE = ".lock"
CLOSING_SECONDS = 1.0  # kept back from `time`, to save the results and exit
FACTS = {"notes": [], "simulated": False, "gpus": 0, "timings": None, "fills_time": False}


class Run:
    """Nothing is written before `recording`, so bad input leaves nothing behind."""

    journal: Journal
    folder: Path

    def __init__(self, out: PathLike | None, tracking: bool, progress: bool) -> None:
        self._started = time.monotonic()
        self._new_folder = NewFolder(out)
        self.is_tracked = tracking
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
        self.is_tracked = bool(self.stored.start["tracking"])
        return self.stored

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @contextmanager
    def downloading(self, text: str) -> Iterator[None]:
        """Stop the run's clock. Use it only before `recording`."""
        self.terminal({"event": "download", "text": text})
        began = time.monotonic()
        try:
            yield
        finally:
            self._started += time.monotonic() - began

    def deadline(self, allowed: float | None, closing: float = 0.0) -> float | None:
        """When measuring must end, to leave `closing` of the `allowed` seconds."""
        return allowed and allowed - min(CLOSING_SECONDS + closing, allowed / 4)

    @contextmanager
    def recording(self, name: str, config: Mapping[str, Any], **facts: Any) -> Iterator[None]:
        if self.stored:
            _check_same_source(self.stored, facts)
            self.continue_journal()
            is_extended = any(key in BUDGETS for key in self._changes)
            self.journal.write("rebase" if is_extended else "resume", settings=self._changes)
        else:
            tracking = new_tracking(name) if self.is_tracked else None
            self.folder = self._new_folder.claim(name, JOURNAL_FILE)
            self.journal = Journal(self.folder / JOURNAL_FILE, self._listeners(), self._started)
            config = _without_none(config)
            self.journal.write(
                "start", format=FORMAT, config=config, tracking=tracking, **FACTS | facts
            )
            self._lock(self.folder)
        try:
            text = tomli_w.dumps(current_config(self.journal.events))
            replace_file(self.folder / CONFIG_FILE, text.encode(errors="replace"))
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
        """Make the stored journal ready for more events, and bring its readers up to date."""
        assert self.stored
        self.folder, (start, *rest) = self.stored.folder, self.stored.events
        past = [start | {"format": FORMAT}, *rest]
        path, listeners = self.folder / JOURNAL_FILE, self._listeners()
        config = _without_none(self.stored.config | dict(self._changes))
        with storing(path), self.terminal.catching_up(config):
            # This drops a torn last line, and leaves an older format behind.
            replace_file(path, "".join(json.dumps(each) + "\n" for each in past).encode())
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
        return self.publish_result(is_reachable)

    def publish_result(self, send: bool = True) -> Result:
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

    def wait_for_tracker(self) -> None:
        if self._tracker:
            self._tracker.wait_for_database()

    def _start_tracker(self) -> bool:
        if self.is_tracked and self._tracker is None:
            self._tracker = Tracker(self.journal.events)
            self._cleanup.callback(self._tracker.close)
        return self.is_tracked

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
