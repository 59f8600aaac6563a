"""The interfaces that plugins implement. `SearchSpace` and `Surrogate` have their own files."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from numpy.random import Generator

from hesm.core.history import History
from hesm.core.options import Component
from hesm.core.predictor import Predictor
from hesm.core.records import Architecture, Prediction, Request, Score, Weights
from hesm.core.space import SearchSpace
from hesm.core.surrogate import Surrogate


class WeightSharingModel(Component, ABC):
    """Holds weights from which every architecture of a space can start."""

    takes_back = True  # whether `write_back` is called with each candidate's trained weights

    @abstractmethod
    def pretrain(self, task: Any, effort: Any, seed: int) -> None:
        """Train the shared weights, given the space's `supernet_task` and a training `Effort`."""

    @abstractmethod
    def inherit(self, architecture: Architecture) -> Weights:
        """A copy of the shared weights, as a state dict for this architecture's network."""

    @abstractmethod
    def write_back(self, architecture: Architecture, weights: Weights) -> None:
        """Take back the weights that an architecture has trained."""


class Evaluator(Component, ABC):
    """Decides, for one generation, who is predicted and who is measured at which level."""

    waits_for_results = False  # if so, a generation begins only once all earlier trials have ended

    @abstractmethod
    def demand(self, history: History) -> int:
        """How many candidates the next generation should have. Zero ends the search."""

    @abstractmethod
    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Prediction | Request]:
        """Yield a prediction or a request for each candidate, the most wanted request first.

        With several workers, a request's result reaches `history` only some requests later.
        """


class Optimizer(Component, ABC):
    """Proposes candidates and learns from their scores. It never owns the loop."""

    @abstractmethod
    def ask[A: Hashable](self, space: SearchSpace[A], count: int, rng: Generator) -> Sequence[A]:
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
