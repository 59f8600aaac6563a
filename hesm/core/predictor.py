"""Connects a surrogate to a space, so that evaluators deal in architectures alone."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from hesm.core.errors import SearchError
from hesm.core.novelty import distance_from_measured
from hesm.core.records import Architecture, Array, Costs, Prediction, Score
from hesm.core.seeds import derive_seed
from hesm.core.space import SearchSpace
from hesm.core.surrogate import Architectures, Surrogate

HUGE = 1e30  # larger scores would overflow a surrogate, whose numbers may have 32 bits
CACHED_FEATURES = 4096


class Predictor:
    def __init__(
        self,
        surrogate: Surrogate,
        space: SearchSpace[Any],
        seed: int,
        estimate_costs: Callable[[Architecture], Costs] | None = None,
    ) -> None:
        self._estimate_costs = estimate_costs
        self._surrogate = surrogate
        self._space = space
        self._seed = seed
        self._to_score: Callable[[Array], Array] = np.asarray
        self._features = lru_cache(CACHED_FEATURES)(space.features)
        self.seconds = 0.0

    def fit(self, measurements: Sequence[Score], by_rank: bool = False) -> None:
        """Fit the surrogate. A failure counts as the worst score, so that its kind is avoided.

        `by_rank` fits it to the normal quantiles of the scores' ranks, so that a few very bad
        architectures do not hide the differences between the good ones.
        """
        with self._timed():
            scores = np.array([each.score for each in measurements])
            scores[np.isnan(scores)] = np.nanmin(scores)
            targets, self._to_score = (
                _quantiles(scores) if by_rank else (scores.clip(-HUGE, HUGE), lambda x: x)
            )
            self._fitted_on = [each.architecture for each in measurements]
            self._target_spread = float(targets.std()) or 1.0
            self._surrogate.fit(
                self._inputs(self._fitted_on),
                targets,
                derive_seed(self._seed, "surrogate", len(measurements)),
            )

    def predict(
        self, architectures: Sequence[Architecture], explore: float = 0.0, novelty: float = 0.0
    ) -> list[Prediction]:
        """Predictions, the most promising first.

        They are ordered by the predicted score plus two bonuses for exploration: `explore`
        standard deviations, and `novelty` times the distance from all that is measured.
        """
        with self._timed():
            answer = self._surrogate.predict(self._inputs(architectures))
            bonus: Any = 0.0
            if novelty:
                rows = (
                    np.array(list(map(self._features, x))) for x in (architectures, self._fitted_on)
                )
                bonus = novelty * self._target_spread * distance_from_measured(*rows)
        mean, std = answer if isinstance(answer, tuple) else (answer, np.zeros(len(architectures)))
        shapes = {np.shape(mean), np.shape(std)}
        if shapes != {(len(architectures),)} or not np.isfinite(np.stack([mean, std])).all():
            raise SearchError(
                f"{type(self._surrogate).__name__}.predict must return one finite number for each "
                f"of its {len(architectures)} inputs; it returned {np.asarray(mean)!r}."
            )
        mean, std = np.array([mean, std], np.float64)
        scores = self._to_score(mean).tolist()
        spreads = ((self._to_score(mean + std) - self._to_score(mean - std)) / 2).tolist()
        order = np.argsort(-(mean + explore * std + bonus), kind="stable").tolist()
        return [
            Prediction(architectures[at], scores[at], spreads[at], self._estimate_costs)
            for at in order
        ]

    def _inputs(self, architectures: Sequence[Architecture]) -> Any:
        return inputs_for(self._surrogate, self._space, architectures, self._features)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started


def inputs_for(
    surrogate: Surrogate,
    space: SearchSpace[Any],
    architectures: Sequence[Architecture],
    features: Callable[[Architecture], Array] | None = None,
) -> Any:
    """What the surrogate has declared as its input. `features` stands in for the space's."""
    if surrogate.input == "architectures":
        return Architectures(space, architectures)
    encode = space.encode if surrogate.input == "onehot" else features or space.features
    return np.array([encode(each) for each in architectures])


def _quantiles(scores: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Each score's normal quantile, and a function from quantiles back to scores."""
    values, which, counts = np.unique(scores, return_inverse=True, return_counts=True)
    shares = (counts.cumsum() - counts / 2) / len(scores)
    quantiles = np.array([NormalDist().inv_cdf(share) for share in shares.tolist()])
    values = values.clip(-(HUGE**4), HUGE**4)
    upper = len(values) // 2  # outside the known scores, go on at the slope of their better half
    slope = (values[-1] - values[upper]) / (quantiles[-1] - quantiles[upper] or 1)

    def to_score(targets: Array) -> Array:
        beyond = targets - targets.clip(quantiles[0], quantiles[-1])
        return np.interp(targets, quantiles, values) + slope * beyond

    return quantiles[which], to_score
