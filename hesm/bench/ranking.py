"""How well a surrogate ranks architectures that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import kendalltau

from hesm.bench.regret import margin
from hesm.core import Measurement, Predictor, derive_rng, derive_seed
from hesm.core.loop import Method
from hesm.core.records import Trial
from hesm.measurers.tables.table import Table, TableMeasurer, shuffled

TRAINING_SIZES = (10, 25, 50, 100, 200)
MAX_HELD_OUT = 500


def training_sizes(table: Table) -> list[int]:
    return [size for size in TRAINING_SIZES if 2 * size <= len(table.records)]


def taus(table: Table, method: Method, measurer: TableMeasurer, seed: int) -> list[float]:
    """Kendall's τ with the true scores, after learning from each size of random sample."""
    sizes, space = training_sizes(table), method.space
    if not sizes:
        return []
    drawn = list(shuffled(table.architectures, derive_rng(seed, "ranking")))
    taught, rest = drawn[: sizes[-1]], drawn[sizes[-1] :][:MAX_HELD_OUT]
    known = set(map(space.canonical, taught))
    unseen = [each for each in rest if space.canonical(each) not in known] or rest
    trials = [Trial(0, 0, x, 0, None, derive_seed(seed, n), None) for n, x in enumerate(taught)]
    measurements = [Measurement.of(each, measurer.measure(each, None)) for each in trials]
    predictor, found = Predictor(method.surrogate, space, seed), []
    for size in sizes:
        predictor.fit(measurements[:size], by_rank=True)
        predictions = predictor.predict(unseen)
        truth = [measurer.sign * table.truth[each.architecture] for each in predictions]
        tau = kendalltau([each.score for each in predictions], truth).statistic
        found.append(float(np.nan_to_num(tau)))  # equal predictions rank nothing
    return found


@dataclass(frozen=True)
class Ranking:
    """Means over seeds, for each size of training set."""

    table: str
    surrogate: str
    sizes: list[int]
    tau: list[float]
    margin: list[float]

    @classmethod
    def of(cls, table: Table, surrogate: str, by_seed: Sequence[list[float]]) -> Self:
        samples = np.array(by_seed)
        means = samples.mean(axis=0).tolist(), margin(samples).tolist()
        return cls(table.name, surrogate, training_sizes(table), *means)
