"""The interface of a space whose architectures can be trained on images."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Self

from hesm.core import SearchSpace
from hesm.nn.brief import Brief
from hesm.nn.recipe import Recipe
from hesm.nn.spec import Context, NetworkOptions, NetworkSpec
from hesm.nn.stages import DEFAULT_STAGES, Stage

SMALL_SIDE = 64  # images of up to 64 × 64 pixels keep their size
SIDES = (32, 48, 64, 96, 128)  # that larger images may be shrunk to


class TrainableSpace[A: Hashable](SearchSpace[A]):
    """A subclass defines `network`. The other members have defaults that suit most networks."""

    NetworkOptions: type[NetworkOptions] = NetworkOptions
    stages: Sequence[Stage] = DEFAULT_STAGES
    supernet: str | None = None  # the default WeightSharingModel, if a stage pre-trains one
    has_one_recipe = False  # if all architectures train alike, config.toml lists the whole recipe
    description = "differs by architecture"  # shown at a run's start, unless all have the same
    # The size of a search that is given no budget.
    default_trials = 20
    seconds_per_image = 0.014

    @abstractmethod
    def network(self, architecture: A, context: Context) -> NetworkSpec:
        """Describe an architecture's network. This is called often, so it should build nothing."""

    def adapt(self, brief: Brief) -> Self:
        """The space for one run: with any download done, and its open options filled in.

        The run stores those options, so on resuming this gets them, and must change nothing.
        """
        return self

    def choose_recipe(self, loader_at: Callable[[NetworkSpec], Any], context: Context) -> Recipe:
        """Fill in the recipe from the images. `loader_at` gives a `BatchLoader` for a network."""
        return context.recipe

    def forecasts(self, loader_at: Callable[[NetworkSpec], Any], brief: Brief) -> Iterator[float]:
        """For `--space auto`: errors that a search may end with, the cheapest to compute first."""
        yield 1.0

    def size_ladder(self, context: Context) -> list[Context]:
        """The sizes that a search chooses from by its time, smallest first."""
        is_small = math.prod(context.native[:2]) <= SMALL_SIDE**2
        return [context.with_size(side) for side in ((SMALL_SIDE,) if is_small else SIDES)]

    def default_size(self, context: Context) -> Context:
        """The size when there is no search to choose one, as in `hesm train`."""
        return self.size_ladder(context)[-1]

    def shrink(self, context: Context, keep_resolution: bool) -> Context | None:
        """The next size down, for a network that is over a limit. None if there is none."""
        smaller = [each for each in self.size_ladder(context) if each.image < context.image]
        return smaller[-1] if smaller and not keep_resolution else None

    def proxy(self, context: Context) -> Context:
        """A cheaper size, at which the early stages can still tell good from bad."""
        return context

    def supernet_task(self, task: Any) -> Any:
        """What the supernet's `pretrain` is given, made from a `hesm.training.Task`."""
        return task
