"""Shares a run's time among its phases, and bounds a trial that hangs."""

from collections.abc import Sequence

from hesm.core.journal import Journal
from hesm.core.records import Budget, Level, Measurement
from hesm.core.replay import Script

HANG_FACTOR = 50  # times the longest trial so far
LEAST_HANG_SECONDS = 600.0


class Pacer:
    def __init__(
        self, journal: Journal, script: Script, budget: Budget, stages: Sequence[Level]
    ) -> None:
        self._journal = journal
        self._script = script
        self._budget = budget
        self._total = sum(stage.share for stage in stages)
        self._share_done = 0.0
        self._checks = 0
        self._longest: dict[int, float] = {}

    def begin(self, phase: str, share: float, count: int | None = None) -> None:
        """Start a phase of `count` trainings, and give it its part of the seconds that are left."""
        end, now = self._budget.seconds, self._journal.elapsed
        if end is not None:
            end = now + max(end - now, 0.0) * share / (self._total - self._share_done)
        event = self._script.write(
            "phase",
            name=phase,
            count=count,
            share=share / self._total,
            share_done=self._share_done / self._total,
            end=end,
        )
        self._share_done += share
        self._began: float = event["elapsed"]
        self._end: float | None = event.get("end", end)
        self._finished, self._is_over = 0, False

    @property
    def allowance(self) -> float | None:
        """The seconds that are left of this phase."""
        return None if self._end is None else max(self._end - self._journal.elapsed, 0.0)

    @property
    def length(self) -> float | None:
        """The seconds that this phase was given."""
        return None if self._end is None else max(self._end - self._began, 0.0)

    def has_time(self, in_flight: int) -> bool:
        """Whether one more trial would end nearer to the phase's end than stopping now."""
        if self._end is None or self._is_over:
            return not self._is_over
        self._checks += 1
        if upcoming := self._script.upcoming:
            self._is_over = upcoming.get("check") == self._checks
        else:
            now = self._journal.elapsed
            each = (now - self._began) / self._finished if self._finished else 0.0
            self._is_over = now + each * (in_flight + 0.5) >= self._end
        if self._is_over:
            self._script.write("timeout", check=self._checks)
        return not self._is_over

    def count(self, measurement: Measurement) -> None:
        self._finished += 1
        if measurement.ok:
            longest = self._longest.get(measurement.level, 0.0)
            self._longest[measurement.level] = max(longest, measurement.seconds)

    def limit(self, level: int) -> float | None:
        """The seconds after which a trial counts as hung."""
        if self._budget.trial_seconds:
            return self._budget.trial_seconds
        known = [seconds for at, seconds in self._longest.items() if at <= level]
        seconds = HANG_FACTOR * max(known) if known else self._budget.seconds
        return seconds if seconds is None else max(seconds, LEAST_HANG_SECONDS)
