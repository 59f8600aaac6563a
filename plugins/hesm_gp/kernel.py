"""The Gaussian process's kernel, and the fitting of its hyperparameters.

The kernel is a Matérn 5/2 with a weight for each input, plus a linear term, a constant and noise.
Inputs come in blocks (the one-hot code, the structural features). A block's weights share one
factor and each strays only a little from it, which keeps hundreds of them sane on ten scores.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize

from hesm.core import Array

ITERATIONS = 10
JITTER = 1e-4


class Prior(NamedTuple):
    """Log-normal, for scores of unit variance and blocks of unit mean squared distance."""

    median: float
    spread: float


BLOCK_WEIGHT = Prior(1.5, 1.2)
LINEAR = Prior(0.5, 2.0)
INPUT_WEIGHT = Prior(1.0, 0.4)
AMPLITUDE = Prior(1.0, 1.0)
NOISE = Prior(0.02, 1.0)


@dataclass(frozen=True)
class Kernel:
    weights: Array  # of each input's squared difference
    slopes: Array  # the variance of each input's linear effect
    amplitude: float
    noise: float

    def matern(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The Matérn term, and its derivative by the squared distance."""
        squared = (
            (first**2 @ self.weights)[:, None]
            + second**2 @ self.weights
            - 2 * (first * self.weights) @ second.T
        )
        distance = np.sqrt(5 * squared.clip(min=0))
        decay = self.amplitude * np.exp(-distance)
        return (1 + distance + distance**2 / 3) * decay, -5 / 6 * (1 + distance) * decay

    def between(self, first: Array, second: Array, matern: Array | None = None) -> Array:
        matern = self.matern(first, second)[0] if matern is None else matern
        return matern + (first * self.slopes) @ second.T + 1

    def variance(self, inputs: Array) -> Array:
        return self.amplitude + inputs**2 @ self.slopes + 1

    def invert(self, covariance: Array) -> tuple[Array, float]:
        """The inverse of the covariance with noise added, and half its log-determinant."""
        noisy = covariance + (self.noise + JITTER) * np.eye(len(covariance))
        root, _ = lapack.dpotrf(noisy, lower=True)
        lower, _ = lapack.dpotri(root, lower=True)
        return lower + np.tril(lower, -1).T, np.log(root.diagonal()).sum()

    @classmethod
    def fit(cls, inputs: Array, targets: Array, blocks: NDArray[np.intp]) -> Self:
        """The most probable kernel, given centred inputs and each one's block number."""
        posterior = Posterior(inputs, targets, blocks)
        start = np.zeros(posterior.size)
        options = {"maxiter": ITERATIONS}
        found = minimize(posterior.loss, start, jac=True, method="L-BFGS-B", options=options)
        return cls(*posterior.hyperparameters(found.x))


class Posterior:
    """The negative log posterior, over log hyperparameters in units of their priors' spreads."""

    def __init__(self, inputs: Array, targets: Array, blocks: NDArray[np.intp]) -> None:
        self._inputs, self._targets, self._blocks = inputs, targets, blocks
        self._count = count = int(blocks.max()) + 1
        distances = 2 * np.bincount(blocks, inputs.var(axis=0))
        self._units = (1 / (count * np.where(distances > 0, distances, 1)))[blocks]
        priors = [AMPLITUDE, NOISE, *[BLOCK_WEIGHT] * count, *[LINEAR] * count]
        self._medians, self._spreads = np.array(priors + [INPUT_WEIGHT] * len(blocks)).T
        self.size = len(self._medians)

    def hyperparameters(self, point: Array) -> tuple[Array, Array, float, float]:
        values = self._medians * np.exp((self._spreads * point).clip(-8, 8))
        (amplitude, noise), shared, linear, own = np.split(
            values, [2, 2 + self._count, 2 + 2 * self._count]
        )
        weights = self._units * shared[self._blocks] * own
        return weights, 2 * self._units * linear[self._blocks], amplitude, noise

    def loss(self, point: Array) -> tuple[float, Array]:
        """The value and its gradient."""
        inputs, kernel = self._inputs, Kernel(*self.hyperparameters(point))
        matern, slope = kernel.matern(inputs, inputs)
        inverse, half_log_determinant = kernel.invert(kernel.between(inputs, inputs, matern))
        alpha = inverse @ self._targets
        by_covariance = (inverse - np.outer(alpha, alpha)) / 2
        by_distance = by_covariance * slope
        spread = by_distance.sum(axis=1) @ inputs**2 - (by_distance @ inputs * inputs).sum(axis=0)
        by_weight = 2 * kernel.weights * spread
        by_slope = kernel.slopes * (by_covariance @ inputs * inputs).sum(axis=0)
        by_logs = np.concatenate(
            [
                [(by_covariance * matern).sum(), kernel.noise * by_covariance.trace()],
                np.bincount(self._blocks, by_weight),
                np.bincount(self._blocks, by_slope),
                by_weight,
            ]
        )
        value = (self._targets @ alpha + point @ point) / 2 + half_log_determinant
        return float(value), by_logs * self._spreads + point
