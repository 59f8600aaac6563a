"""A distribution over paths that is learned in alternation with the weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from hesm.core import Architecture, Array, SearchSpace

POOL = 16
LEARNING_RATE = 0.02
BASELINE_MEMORY = 0.9


class LearnedSampler:
    """Gives each choice of the one-hot code a logit, and trains the logits by REINFORCE.

    A path is drawn from a small uniform pool by the softmax of its summed logits. That suits any
    space, and no path's chance grows past `POOL` times the uniform one.
    """

    def __init__(self, space: SearchSpace[Any], loss: Callable[[Architecture], float]) -> None:
        self._space = space
        self._loss = loss
        self._logits: Any = 0.0
        self._baseline: float | None = None
        self._variance = 0.0

    def sample(self, rng: Generator) -> Architecture:
        """Draw a path, and learn from its held-out loss before the weights train on it."""
        pool = [self._space.sample(rng) for _ in range(POOL)]
        codes = np.array([self._space.encode(each) for each in pool], np.float64)
        sums = (codes * self._logits).sum(axis=1)
        chances = np.exp(sums - sums.max())
        chances /= chances.sum()
        pick = rng.choice(POOL, p=chances)
        self._reinforce(codes[pick] - chances @ codes, self._loss(pool[pick]))
        return pool[pick]

    def _reinforce(self, direction: Array, loss: float) -> None:
        if self._baseline is None:
            self._baseline = loss
        advantage = self._baseline - loss
        self._baseline -= (1 - BASELINE_MEMORY) * advantage
        self._variance += (1 - BASELINE_MEMORY) * (advantage**2 - self._variance)
        if self._variance:
            self._logits += LEARNING_RATE * advantage / self._variance**0.5 * direction
