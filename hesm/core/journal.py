"""The append-only record of a run, from which every other view derives."""

import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hesm.core.errors import storing

type Event = dict[str, Any]
type Listener = Callable[[Event], None]


class Journal:
    """Writes one JSON line for each event, then passes the event to the listeners."""

    def __init__(
        self,
        path: Path | None,
        listeners: Iterable[Listener] = (),
        started: float | None = None,
        past: Iterable[Event] = (),
    ) -> None:
        """`past` is what the file already holds."""
        self.events = list(past)
        self._path = path
        self._listeners = list(listeners)
        self._started = started or time.monotonic()
        self._choices = {each["key"]: each["value"] for each in select(self.events, "choice")}

    @property
    def elapsed(self) -> float:
        """The run's seconds, without those during which it was stopped."""
        return time.monotonic() - self._started

    def write(self, kind: str, /, **fields: Any) -> Event:
        event = {"event": kind, "elapsed": round(self.elapsed, 3), **fields}
        with storing(self._path):
            if self._path:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(event, allow_nan=False) + "\n")
            self.events.append(event)
            for listener in self._listeners:
                listener(event)
        return event

    def recall[T](self, key: str, choose: Callable[[], T]) -> T:
        """Make a choice that depends on a clock, or repeat the one that the journal holds."""
        if key not in self._choices:
            self._choices[key] = self.write("choice", key=key, value=choose())["value"]
        return self._choices[key]


def read_journal(path: Path) -> list[Event]:
    """All complete lines. A kill can tear the last one, which then has no line end."""
    events = []
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
        if line.strip():
            try:
                event = json.loads(line)
            except ValueError:
                event = None
            if not (isinstance(event, dict) and event.keys() >= {"event", "elapsed"}):
                raise ValueError(f"line {number} is not an event")
            events.append(event)
    return events


def select(events: Iterable[Event], kind: str) -> list[Event]:
    return [event for event in events if event["event"] == kind]
