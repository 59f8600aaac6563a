"""A Gaussian process over the one-hot code and the structural features."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from threadpoolctl import ThreadpoolController

from hesm.core import Architectures, Array, Options, Surrogate
from hesm_gp.kernel import Kernel

KERNEL_POINTS = 150
_libraries = cache(ThreadpoolController)


class GaussianProcessOptions(Options):
    points: int = Field(
        800, ge=2, le=10_000, description="Most measurements used: the best, and some of the rest."
    )


class GaussianProcess(Surrogate):
    """A Matérn and a linear kernel, with their hyperparameters fitted anew each time."""

    Options = GaussianProcessOptions
    options: GaussianProcessOptions
    input = "architectures"  # to learn where the one-hot code ends

    def fit(self, inputs: Architectures, scores: Array, seed: int) -> None:
        rng = np.random.default_rng(seed)
        kept = _subset(scores, self.options.points, rng)
        features = _features(Architectures(inputs.space, [inputs.items[at] for at in kept]))
        self._centre, self._range = features.mean(axis=0), np.ptp(features, axis=0).clip(min=1)
        self._inputs = (features - self._centre) / self._range
        self._mean, self._scale = scores[kept].mean(), scores[kept].std() or 1.0
        targets = (scores[kept] - self._mean) / self._scale
        code_length = len(inputs.space.encode(inputs.items[0]))
        blocks = (np.arange(features.shape[1]) >= code_length).astype(np.intp)
        few = _subset(targets, KERNEL_POINTS, rng)
        with _libraries().limit(limits=1):  # threads only slow matrices this small
            self._kernel = Kernel.fit(self._inputs[few], targets[few], blocks)
            self._inverse, _ = self._kernel.invert(self._kernel.between(self._inputs, self._inputs))
            self._alpha = self._inverse @ targets

    def predict(self, inputs: Architectures) -> tuple[Array, Array]:
        queries = (_features(inputs) - self._centre) / self._range
        with _libraries().limit(limits=1):
            cross = self._kernel.between(queries, self._inputs)
            variance = self._kernel.variance(queries) - (cross @ self._inverse * cross).sum(axis=1)
            mean = cross @ self._alpha
        return self._mean + self._scale * mean, self._scale * np.sqrt(variance.clip(min=0))


def _features(architectures: Architectures) -> Array:
    return np.array(
        [architectures.space.features(each) for each in architectures.items], np.float64
    )


def _subset(scores: Array, most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """All indices or, if they are too many, the best for one half and random ones for the other."""
    if len(scores) <= most:
        return np.arange(len(scores))
    best, rest = np.split(np.argsort(-scores, kind="stable"), [most // 2])
    return np.concatenate([best, rng.choice(rest, most - len(best), replace=False)])
