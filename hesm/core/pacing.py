"""Divides a run's time among its phases, and sets the timeout of each trial."""

import math
from collections.abc import Sequence

from hesm.core.journal import Journal
from hesm.core.records import Budget, Level, Measurement
from hesm.core.replay import Replay

HANG_FACTOR = 50  # times the longest trial so far
MIN_HANG_SECONDS = 600.0
OVERTIME = 0.15  # of a phase's length, for trials that are nearly free


class Pacer:
    def __init__(
        self,
        journal: Journal,
        replay: Replay,
        budget: Budget,
        stages: Sequence[Level],
        workers: int,
    ) -> None:
        self._workers = workers
        self._journal = journal
        self._replay = replay
        self._budget = budget
        self._total = sum(stage.share for stage in stages)
        self._share_done = 0.0
        self._first_began = math.inf
        self._checks = 0
        self._longest: dict[int, float] = {}

    def begin(self, phase: str, share: float, count: int | None = None) -> None:
        """Start a phase of `count` trainings, which has this `share` of the run's time."""
        end, now = self._budget.seconds, self._journal.elapsed
        if end is not None:
            # Time that an earlier phase saved is shared by the rest. Time that it overran is taken
            # from this phase alone, so that the last phase keeps all that was reserved for it.
            later = self._total - self._share_done - share
            reserved = (end - min(self._first_began, now)) * later / self._total
            end = min(now + (end - now) * share / (share + later or 1), end - reserved)
        event = self._replay.write(
            "phase",
            name=phase,
            count=count,
            share=share / self._total,
            share_done=self._share_done / self._total,
            end=end,
        )
        self._share_done += share
        self._began: float = event["elapsed"]
        self._first_began = min(self._first_began, self._began)
        self._end: float | None = event["end"]
        self._finished, self._worked = 0, 0.0
        self._is_over = self._is_overtime_over = False
        self._overtime_began = math.inf

    @property
    def allowance(self) -> float | None:
        """The seconds that are left of this phase."""
        return None if self._end is None else max(self._end - self._journal.elapsed, 0.0)

    @property
    def length(self) -> float | None:
        """The seconds that this phase was given."""
        return None if self._end is None else max(self._end - self._began, 0.0)

    def has_time(self, in_flight: int, is_nearly_free: bool = False) -> bool:
        """Whether to start one more trial. Once the answer is no, it stays so."""
        if self._end is None:
            return True
        if self._is_overtime_over if is_nearly_free else self._is_over:
            return False
        self._checks += 1
        if upcoming := self._replay.upcoming:
            is_over = upcoming.get("check") == self._checks
        elif is_nearly_free:
            is_over = self._is_past_overtime(self._end)
        else:
            is_over = self._is_late(self._end, in_flight)
        if is_over:
            self._is_over, self._is_overtime_over = True, is_nearly_free
            self._replay.write("timeout", check=self._checks)
        return not is_over

    def _is_late(self, end: float, in_flight: int) -> bool:
        """Whether stopping now is nearer to the phase's end than after one more trial."""
        now = self._journal.elapsed
        # The wall time alone would count the start of the workers against every trial.
        each = min(now - self._began, self._worked / self._workers) / max(self._finished, 1)
        return now + each * (in_flight + 0.5) >= end

    def _is_past_overtime(self, end: float) -> bool:
        """However late a slow trial ends, those that share its work get a little time."""
        now = self._journal.elapsed
        if now >= end:
            self._overtime_began = min(self._overtime_began, now)
        return now >= self._overtime_began + OVERTIME * (end - self._began)

    def count(self, measurement: Measurement) -> None:
        self._finished += 1
        self._worked += measurement.seconds
        if measurement.ok:
            longest = self._longest.get(measurement.level, 0.0)
            self._longest[measurement.level] = max(longest, measurement.seconds)

    def limit(self, level: int) -> float | None:
        """The seconds after which a trial counts as hung."""
        if self._budget.trial_seconds:
            return self._budget.trial_seconds if self._budget.trial_seconds < math.inf else None
        known = [seconds for at, seconds in self._longest.items() if at <= level]
        seconds = HANG_FACTOR * max(known) if known else self._budget.seconds
        return seconds if seconds is None else max(seconds, MIN_HANG_SECONDS)
