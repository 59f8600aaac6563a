"""Resuming: the loop runs again from its start, and the journal answers for the past.

So no component needs code to save itself. The loop may diverge from the journal, on another
machine or with a newer plugin. A `rebase` event then says that the trials before it are to be
taken as given, not replayed.
"""

from collections import deque
from typing import Any

from hesm.core.journal import Event, Journal, select

LOOP_EVENTS = {"phase", "measurement", "rejection", "generation", "timeout", "rebase"}
IDENTITY = ("event", "name", "architecture", "level", "check")
LONGEST_REPLAY = 5.0  # seconds of the surrogate


class Diverged(Exception):
    """The loop did not do what the journal says it did."""


class Replay:
    """Stands between the loop and the journal, and writes only what is new."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        events = [each for each in journal.events if each["event"] in LOOP_EVENTS]
        cut = max((at + 1 for at, x in enumerate(events) if x["event"] == "rebase"), default=0)
        self.given = events[:cut]
        self._ahead = deque(events[cut:])
        self.measurements = {each["trial"]: each for each in select(self._ahead, "measurement")}

    @property
    def upcoming(self) -> Event | None:
        return self._ahead[0] if self._ahead else None

    @property
    def is_slow(self) -> bool:
        """Whether replaying would take long, and about as long as measuring did."""
        fitting = sum(each["surrogate_seconds"] for each in select(self._ahead, "generation"))
        return fitting > max(LONGEST_REPLAY, self._ahead[-1]["elapsed"] / 4 if self._ahead else 0)

    @property
    def given_phase(self) -> str | None:
        """The latest phase reached before the rebase. None if the rebase extended the budget."""
        phase: Event = {"name": None, "share_done": -1}
        for event in self.given:
            if "settings" in event:
                phase = {"name": None, "share_done": -1}
            elif event["event"] == "phase" and event["share_done"] > phase["share_done"]:
                phase = event
        return phase["name"]

    def write(self, kind: str, /, **fields: Any) -> Event:
        if not self._ahead:
            return self._journal.write(kind, **fields)
        past, now = self._ahead.popleft(), {"event": kind, **fields}
        if any(past.get(key) != now.get(key) for key in IDENTITY):
            raise Diverged
        return past
