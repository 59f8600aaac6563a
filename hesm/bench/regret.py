"""Regret: how far the true score of a search's pick lies below the table's best."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from hesm.core import Architecture, Array
from hesm.core.journal import Journal, select
from hesm.core.loop import Method, search
from hesm.core.records import Budget
from hesm.measurers.tables.table import TableMeasurer

CONFIDENCE = 0.95


class Trace(NamedTuple):
    """One search, after each of its measurements."""

    regret: Array
    seconds: Array  # of training, by the table's records

    @classmethod
    def of(cls, measurer: TableMeasurer, seen: Iterable[tuple[Architecture, float, float]]) -> Self:
        """From each measurement's architecture, score and seconds. The pick is the best seen."""
        sign, table, optimum = measurer.sign, measurer.table, measurer.optimum
        best, pick, regrets, costs = -np.inf, None, [], []
        for architecture, score, seconds in seen:
            if sign * score > best:
                best, pick = sign * score, architecture
            regrets.append(optimum - sign * table.truth[pick])
            costs.append(seconds)
        return cls(np.array(regrets), np.cumsum(costs))


def trace(method: Method, measurer: TableMeasurer, budget: Budget, seed: int) -> Trace:
    journal = Journal(None)
    search(method, measurer, budget, seed, journal)
    seen = (
        (method.space.parse(each["architecture"]), each["score"], each["train_seconds"])
        for each in select(journal.events, "measurement")
    )
    return Trace.of(measurer, seen)


@dataclass(frozen=True)
class Curve:
    """Means over seeds. Item k is after k + 1 measurements; a search that ended keeps its last."""

    table: str
    method: str
    regret: list[float]
    margin: list[float]  # half the width of the 95% confidence interval
    seconds: list[float]

    @classmethod
    def of(cls, table: str, method: str, traces: Sequence[Trace]) -> Self:
        length = max(len(each.regret) for each in traces)
        regrets, seconds = (
            np.array([np.pad(each, (0, length - len(each)), "edge") for each in series])
            for series in zip(*traces, strict=True)
        )
        means = regrets.mean(axis=0), margin(regrets), seconds.mean(axis=0)
        return cls(table, method, *(each.tolist() for each in means))

    def at(self, measurements: int) -> tuple[float, float]:
        """The regret and its margin."""
        index = min(measurements, len(self.regret)) - 1
        return self.regret[index], self.margin[index]


def margin(samples: Array) -> Array:
    """Half the width of the confidence interval of the mean along the first axis."""
    return stats.t.ppf((1 + CONFIDENCE) / 2, len(samples) - 1) * stats.sem(samples, axis=0)
