"""The space of the user's own networks: a dict of choices, and a function that builds a module."""

import copy
import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import torch
from numpy.random import Generator

from hesm.core import Array, InputError, Picks, SearchSpace
from hesm.measurers.choices import ChoiceValues
from hesm.nn import Context, NetworkSpec, TrainableSpace


class UserSpace(TrainableSpace[Picks]):
    """Adds networks to the space `choices`, which does all the rest."""

    has_one_recipe = True

    def __init__(
        self, space: SearchSpace[Picks], values: ChoiceValues, build: Callable[..., Any]
    ) -> None:
        try:
            inspect.signature(build).bind("choice", "classes")
            is_builder = not isinstance(build, torch.nn.Module)
        except TypeError:
            is_builder = False
        if not is_builder:
            raise InputError(
                "`model` must be a function build(choice, classes) that returns a "
                "torch.nn.Module. It gets a dict of one value for each choice, and the number of "
                "classes."
            )
        self._space, self._values, self._build = space, values, build
        self.options = space.options

    def network(self, architecture: Picks, context: Context) -> NetworkSpec:
        @torch.no_grad()
        def build() -> Any:
            return _copy(self._build(self._values.mapping(architecture), context.classes))

        return NetworkSpec(build, context.image, context.recipe, "your own module")

    def sample(self, rng: Generator) -> Picks:
        return self._space.sample(rng)

    def mutate(self, architecture: Picks, rng: Generator) -> Picks:
        return self._space.mutate(architecture, rng)

    def cross(self, first: Picks, second: Picks, rng: Generator) -> Picks:
        return self._space.cross(first, second, rng)

    def encode(self, architecture: Picks) -> Array:
        return self._space.encode(architecture)

    def features(self, architecture: Picks) -> Array:
        return self._space.features(architecture)

    def choices(self, architecture: Picks) -> Mapping[str, Hashable]:
        return self._space.choices(architecture)

    def parse(self, text: str) -> Picks:
        return self._space.parse(text)

    def format(self, architecture: Picks) -> str:
        return self._space.format(architecture)


def _copy(network: Any) -> Any:
    """The user's function may reuse a layer, and one trial must not train another's."""
    buffers = network.buffers() if isinstance(network, torch.nn.Module) else ()
    # torch cannot copy the buffers that a lazy layer has yet to fill.
    blanks = {id(x): type(x)() for x in buffers if torch.nn.parameter.is_lazy(x)}
    return copy.deepcopy(network, blanks)
