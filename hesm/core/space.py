"""The interface of a search space."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence

from numpy.random import Generator

from hesm.core.graph import Graph
from hesm.core.options import Component
from hesm.core.records import Array, Measurement


class SearchSpace[A: Hashable](Component, ABC):
    """Samples, varies, encodes, parses and prints architectures."""

    @abstractmethod
    def sample(self, rng: Generator) -> A:
        """A random architecture."""

    @abstractmethod
    def mutate(self, architecture: A, rng: Generator) -> A:
        """A neighbour that differs in one choice."""

    @abstractmethod
    def cross(self, first: A, second: A, rng: Generator) -> A:
        """A child that has each of its choices from one of the parents."""

    @abstractmethod
    def encode(self, architecture: A) -> Array:
        """The one-hot code. It has the same length for every architecture."""

    @abstractmethod
    def parse(self, text: str) -> A:
        """The inverse of `format`. Raises `InputError` on anything else."""

    @abstractmethod
    def format(self, architecture: A) -> str:
        """The architecture as text, which is how it is shown and stored."""

    def features(self, architecture: A) -> Array:
        """A surrogate's input: a code as long as the one-hot code, then any other features."""
        return self.encode(architecture)

    def canonical(self, architecture: A) -> Hashable:
        """A key that equivalent architectures share, so that only one of them is measured."""
        return architecture

    def first_candidates(self) -> Sequence[A]:
        """Architectures that are known to be good, with which the initial population begins."""
        return ()

    def shared_work(self, architecture: A) -> Hashable:
        """A key that architectures share if, once one is measured, the others are nearly free."""
        return None

    def finalists(self, ranking: Sequence[Measurement], count: int) -> list[A]:
        """Who enters a final that has `count` places. `ranking` lists the best first."""
        return [each.architecture for each in ranking[:count]]

    def graphs(self, architecture: A) -> Mapping[str, Graph]:
        """The architecture as named graphs, which the report draws."""
        return {}

    def choices(self, architecture: A) -> Mapping[str, Hashable]:
        """The architecture's choices by name. The report says which of them mattered."""
        return {}
