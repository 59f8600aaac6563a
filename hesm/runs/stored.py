"""A run folder that is opened again."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from hesm.core import InputError
from hesm.core.journal import Event, read_journal, select
from hesm.runs.migrations import FORMAT, migrate_journal

CONFIG_FILE = "config.toml"
JOURNAL_FILE = "journal.jsonl"
RESULT_FILE = "result.json"
TRIALS_FILE = "trials.csv"
REPORT_FILE = "report.html"
SAMPLES_FILE = "samples.png"
CHECKPOINTS = "checkpoints"
BUDGETS = ("trials", "generations", "time")
PROGRESS = ("resume", "measurement", "checkpoint", "end")


def current_config(events: Sequence[Event]) -> dict[str, Any]:
    """The settings with which the run started, and the changes made whenever it was resumed."""
    config = dict(events[0]["config"])
    for event in events:
        config |= event.get("settings", {})
    return {key: value for key, value in config.items() if value is not None}


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    events: list[Event]

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        folder = Path(folder).expanduser()
        path = folder / JOURNAL_FILE
        try:
            events = read_journal(path)
            version = int(events[0]["format"])
            events = migrate_journal(events)
        except OSError:
            raise InputError(
                f"{folder} is not a run folder: it has no readable {JOURNAL_FILE}."
            ) from None
        except IndexError:
            raise InputError(f"The run in {folder} recorded nothing. Start it again.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}.") from None
        if version > FORMAT:
            raise InputError(f"{folder} was written by a newer hesm. Upgrade to open it.")
        return cls(folder, events)

    @property
    def start(self) -> Event:
        return self.events[0]

    @property
    def config(self) -> dict[str, Any]:
        return current_config(self.events)

    @property
    def source(self) -> str:
        config = self.config
        if "data" in self.start:
            return config["data"]
        if "table" in config:
            return config["table"] + (f", column {config['score']}" if "score" in config else "")
        return self.start.get("objective", "an objective")

    @property
    def digest(self) -> str | None:
        """A hash of the images and splits, the table or the choices."""
        return self.start.get("data", self.start).get("digest")

    @property
    def objects(self) -> list[str]:
        """The arguments that were Python objects."""
        return self.start["objects"]

    @property
    def sign(self) -> int:
        """Scores times this are better when higher."""
        return -1 if self.start["config"].get("minimize") else 1

    @property
    def mlflow(self) -> dict[str, str] | None:
        """All that the journal says about the run's place in MLflow."""
        known = dict(self.start["tracking"] or {})
        for event in self.events:
            known |= event.get("mlflow") or {}
        return known or None

    def timeline(self) -> list[tuple[float, Event]]:
        """The successful measurements, each with the run's seconds by then, simulated or real."""
        measurements = select(self.events, "measurement")
        times = [each["elapsed"] for each in measurements]
        if self.is_simulated:
            times = list(accumulate(each["train_seconds"] for each in measurements))
        return [pair for pair in zip(times, measurements, strict=True) if pair[1]["error"] is None]

    @property
    def is_simulated(self) -> bool:
        return self.start["simulated"]

    @property
    def is_training(self) -> bool:
        return self.start["levels"] == ["training"]

    @property
    def is_finished(self) -> bool:
        return self.status == "finished"

    @property
    def status(self) -> str:
        last = next(each for each in reversed(self.events) if each["event"] != "sent")
        return last.get("status", "unfinished")

    @property
    def died_twice_at_one_trial(self) -> bool:
        """Whether it was resumed, and ended again before it had got any further."""
        kinds = [each["event"] for each in self.events if each["event"] in PROGRESS]
        return kinds[-1:] == ["resume"]

    @property
    def winner(self) -> int | None:
        """The winning trial's number, as of the last time that the run finished."""
        return next((each["winner"] for each in reversed(self.events) if "winner" in each), None)
