"""Connects a surrogate to a space, so that evaluators deal in architectures alone."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from hesm.core.errors import SearchError
from hesm.core.interfaces import Architectures, SearchSpace, Surrogate
from hesm.core.records import Architecture, Measurement, Prediction
from hesm.core.seeds import derive_seed


class Predictor:
    def __init__(self, surrogate: Surrogate, space: SearchSpace[Any], seed: int) -> None:
        self._surrogate = surrogate
        self._space = space
        self._seed = seed
        self.seconds = 0.0

    def fit(self, measurements: Sequence[Measurement]) -> None:
        with self._timed():
            self._surrogate.fit(
                self._inputs([each.architecture for each in measurements]),
                np.array([each.score for each in measurements]),
                derive_seed(self._seed, "surrogate", len(measurements)),
            )

    def predict(self, architectures: Sequence[Architecture]) -> list[Prediction]:
        with self._timed():
            answer = self._surrogate.predict(self._inputs(architectures))
        mean, std = answer if isinstance(answer, tuple) else (answer, np.zeros(len(architectures)))
        if np.shape(mean) != (len(architectures),) or not np.isfinite([mean, std]).all():
            raise SearchError(
                f"{type(self._surrogate).__name__}.predict must return one finite number for each "
                f"of its {len(architectures)} inputs; it returned {np.asarray(mean)!r}."
            )
        return list(map(Prediction, architectures, map(float, mean), map(float, std)))

    def _inputs(self, architectures: Sequence[Architecture]) -> Any:
        if self._surrogate.input == "architectures":
            return Architectures(self._space, architectures)
        encode = self._space.encode if self._surrogate.input == "onehot" else self._space.features
        return np.array([encode(each) for each in architectures])

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started
