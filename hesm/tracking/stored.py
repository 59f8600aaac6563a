"""A run folder that is opened again."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hesm.core import InputError
from hesm.core.journal import Event, read_journal

FORMAT = 1
CONFIG_FILE = "config.toml"
JOURNAL_FILE = "journal.jsonl"
RESULT_FILE = "result.json"
TRIALS_FILE = "trials.csv"
CHECKPOINTS = "checkpoints"
PROGRESS = ("resume", "measurement", "checkpoint", "end")


def current_config(events: Sequence[Event]) -> dict[str, Any]:
    """The first line's, with what each resume changed."""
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
    def is_finished(self) -> bool:
        return self.status == "finished"

    @property
    def status(self) -> str:
        last = next(each for each in reversed(self.events) if each["event"] != "sent")
        return last.get("status", "unfinished")

    @property
    def died_twice_at_one_trial(self) -> bool:
        kinds = [each["event"] for each in self.events if each["event"] in PROGRESS]
        return kinds[-1:] == ["resume"]

    @property
    def winner(self) -> int | None:
        """Its trial's number, as of the last time that the run finished."""
        return next((each["winner"] for each in reversed(self.events) if "winner" in each), None)
