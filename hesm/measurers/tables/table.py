"""Results that were measured elsewhere, and the measurer that looks them up."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from numpy.random import Generator

from hesm.core import Architecture, Costs, InputError, SearchSpace
from hesm.core.measurer import Measurer
from hesm.core.records import Outcome, Trial


class Record(NamedTuple):
    """One training of one architecture."""

    score: float
    seconds: float = 0.0
    params: int | None = None


@dataclass(frozen=True)
class Table:
    name: str
    space: str
    records: Mapping[Architecture, Sequence[Record]]
    metric: str = "score"
    space_options: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @cached_property
    def architectures(self) -> list[Architecture]:
        return list(self.records)

    @cached_property
    def truth(self) -> dict[Architecture, float]:
        """Each architecture's mean score. Benchmarks judge by it; a search never sees it."""
        return {key: fmean(each.score for each in records) for key, records in self.records.items()}

    @property
    def first(self) -> Record:
        return self.records[self.architectures[0]][0]


class TableMeasurer(Measurer):
    """Answers with one of an architecture's records, chosen by the trial's seed."""

    def __init__(self, table: Table, minimize: bool = False, max_params: int | None = None) -> None:
        self.table = table
        self._most_params = max_params or math.inf
        self.sign = -1 if minimize else 1
        if max_params and not any(map(self.may_fit_limits, table.architectures)):
            smallest = min(each[0].params or 0 for each in table.records.values())
            raise InputError(
                f"The smallest in {table.name} has {smallest:,} parameters. Raise the limit."
            )

    @cached_property
    def optimum(self) -> float:
        """The best true score within the limits, times `sign`."""
        return max(self.sign * x for key, x in self.table.truth.items() if self.may_fit_limits(key))

    def estimate_costs(self, architecture: Architecture) -> Costs:
        params = self.table.records[architecture][0].params
        return {"params": params} if params else {}

    def may_fit_limits(self, architecture: Architecture) -> bool:
        records = self.table.records.get(architecture)
        return records is not None and (records[0].params or 0) <= self._most_params

    def fallback_candidates(
        self, space: SearchSpace[Any], rng: Generator
    ) -> Iterator[Architecture]:
        return shuffled(self.table.architectures, rng)

    def measure(self, trial: Trial, job: None) -> Outcome:
        records = self.table.records[trial.architecture]
        score, seconds, params = records[trial.seed % len(records)]
        return Outcome(self.sign * score, seconds, costs={"params": params} if params else {})


def shuffled(architectures: Sequence[Architecture], rng: Generator) -> Iterator[Architecture]:
    return (architectures[index] for index in rng.permutation(len(architectures)).tolist())
