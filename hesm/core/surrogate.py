"""The interface of a surrogate."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from hesm.core.options import Component
from hesm.core.records import Architecture, Array
from hesm.core.space import SearchSpace

type SurrogateInput = Literal["onehot", "features", "architectures"]


class Architectures(NamedTuple):
    """The input of a surrogate that does its own encoding."""

    space: SearchSpace[Any]
    items: Sequence[Architecture]


class Surrogate(Component, ABC):
    """Learns to predict scores.

    Its inputs are a matrix with a row for each architecture, or `Architectures`, as `input` says.
    """

    input: SurrogateInput = "onehot"

    @abstractmethod
    def fit(self, inputs: Any, scores: Array, seed: int) -> None:
        """Learn from all measurements so far. There is at least one."""

    @abstractmethod
    def predict(self, inputs: Any) -> Array | tuple[Array, Array]:
        """The predicted scores, alone or paired with their standard deviations."""
