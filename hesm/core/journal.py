"""The append-only record of a run, from which every other view derives."""

import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

Event: TypeAlias = dict[str, Any]
Listener: TypeAlias = Callable[[Event], None]


class Journal:
    """Writes one JSON line for each event, then passes the event to the listeners."""

    def __init__(
        self, path: Path | None, listeners: Iterable[Listener] = (), started: float | None = None
    ) -> None:
        self.events: list[Event] = []
        self._path = path
        self._listeners = list(listeners)
        self._started = started or time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def write(self, kind: str, /, **fields: Any) -> None:
        event = {"event": kind, "elapsed": round(self.elapsed, 3), **fields}
        self.events.append(event)
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(event, allow_nan=False) + "\n")
        for listener in self._listeners:
            listener(event)


def read_journal(path: Path) -> list[Event]:
    """All complete lines. A kill can tear the last one, which then has no line end."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def select(events: Iterable[Event], kind: str) -> list[Event]:
    return [event for event in events if event["event"] == kind]
