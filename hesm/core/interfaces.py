"""The five interfaces that plugins implement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hesm.core.options import Component
from hesm.core.records import Architecture, Prediction, Request, Score, Weights

if TYPE_CHECKING:
    from hesm.core.history import History
    from hesm.core.predictor import Predictor
    from hesm.graphs import Graph

A = TypeVar("A", bound=Hashable)
Array: TypeAlias = NDArray[np.floating[Any]]
SurrogateInput: TypeAlias = Literal["onehot", "features", "architectures"]


class SearchSpace(Component, ABC, Generic[A]):
    """Samples, varies, encodes, parses and prints architectures."""

    @abstractmethod
    def sample(self, rng: Generator) -> A: ...

    @abstractmethod
    def mutate(self, architecture: A, rng: Generator) -> A:
        """A neighbour that differs in one choice."""

    @abstractmethod
    def cross(self, first: A, second: A, rng: Generator) -> A:
        """A child that has each of its choices from one of the parents."""

    @abstractmethod
    def encode(self, architecture: A) -> Array:
        """The one-hot code, of one length for the whole space."""

    @abstractmethod
    def parse(self, text: str) -> A:
        """The inverse of `format`. Raises `InputError` on anything else."""

    @abstractmethod
    def format(self, architecture: A) -> str: ...

    def features(self, architecture: A) -> Array:
        """The one-hot code, or another of its length, then any structural features."""
        return self.encode(architecture)

    def canonical(self, architecture: A) -> Hashable:
        """A key that equivalent architectures share, so that only one of them is measured."""
        return architecture

    def graphs(self, architecture: A) -> Mapping[str, Graph]:
        """Its cells by name, for the report to draw."""
        return {}

    def choices(self, architecture: A) -> Mapping[str, Hashable]:
        """Its value for each of some named choices, for the report to say which mattered."""
        return {}


class WeightSharingModel(Component, ABC):
    """Holds weights from which every architecture of a space can start."""

    takes_back = True  # if not, trained weights are neither handed to `write_back` nor stored

    @abstractmethod
    def pretrain(self, task: Any, effort: Any, seed: int) -> None:
        """Train the shared weights, given a `hesm.training.Task` and `Effort`."""

    @abstractmethod
    def inherit(self, architecture: Architecture) -> Weights:
        """A copy of the shared weights, as a state dict for this architecture's network."""

    @abstractmethod
    def write_back(self, architecture: Architecture, weights: Weights) -> None:
        """Take back the weights that an architecture has trained."""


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


class Evaluator(Component, ABC):
    """Decides, for one generation, who is predicted and who is measured at which level."""

    @abstractmethod
    def demand(self, history: History) -> int:
        """How many candidates the next generation should have. Zero ends the search."""

    @abstractmethod
    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Prediction | Request]:
        """Yield a prediction or a request for each candidate, the most wanted request first.

        With W trials in flight, a request's result enters `history` W − 1 requests later.
        """


class Optimizer(Component, ABC):
    """Proposes candidates and learns from their scores. It never owns the loop."""

    @abstractmethod
    def ask(self, space: SearchSpace[A], count: int, rng: Generator) -> Sequence[A]:
        """Propose `count` candidates. The loop drops repeats and may ask again."""

    @abstractmethod
    def tell(self, scores: Sequence[Score]) -> None:
        """Take one generation's predictions and successful measurements."""


INTERFACES: dict[str, type[Component]] = {
    "space": SearchSpace,
    "supernet": WeightSharingModel,
    "surrogate": Surrogate,
    "evaluator": Evaluator,
    "optimizer": Optimizer,
}
