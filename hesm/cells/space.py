"""The base class of spaces whose networks are stacks of one or two searched cells."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from hesm.cells.sizes import DARTS, LADDER, Stack, StackOptions, smaller
from hesm.data import Shape
from hesm.nn import Context, Cost, NetworkSpec, Stage, TrainableSpace

if TYPE_CHECKING:
    from torch import nn

    from hesm.cells.nn import Parts


class CellSpace[A: Hashable](TrainableSpace[A]):
    """A subclass defines `stack_cells`, and gets a choice of sizes and a supernet from here."""

    NetworkOptions = StackOptions
    stages = (Stage("supernet", 0.15, proxy=True, pretrain=True), *TrainableSpace.stages)
    supernet = "single-path"
    has_one_recipe = True
    starts_near_identity = True  # whether `training.near_identity` applies outside a supernet too

    @abstractmethod
    def stack_cells(self, architecture: A, stack: Stack, parts: Parts) -> nn.Module:
        """Build the network, taking every module that has weights from `parts`."""

    def network(self, architecture: A, context: Context) -> NetworkSpec:
        stack = Stack.of(context)
        from_parts = partial(self.stack_cells, architecture, stack)

        def build() -> nn.Module:
            import torch

            from hesm.cells.nn import Parts

            near_identity = context.recipe.near_identity and self.starts_near_identity
            return from_parts(Parts(torch.initial_seed(), near_identity=near_identity))

        def cost() -> Cost:
            return _counter(type(self), repr(self.options), stack, context.image).count(from_parts)

        description = f"{stack.cells} cells, {stack.channels} channels"
        return NetworkSpec(build, context.image, context.recipe, description, cost=cost)

    def size_ladder(self, context: Context) -> list[Context]:
        if context.requested.cells and context.requested.channels:
            return [self.default_size(context)]
        return [scale.apply(context) for scale in LADDER]

    def default_size(self, context: Context) -> Context:
        return DARTS.apply(context)

    def shrink(self, context: Context, keep_resolution: bool) -> Context | None:
        return smaller(context, keep_resolution)

    def proxy(self, context: Context) -> Context:
        size = context.size
        changes = {x: getattr(size, f"search_{x}") for x in ("cells", "channels", "stem_stride")}
        return replace(context, size=size.model_copy(update=changes))

    def supernet_task(self, task: Any) -> Any:
        from hesm.cells.nn import SupernetTask

        return SupernetTask(**vars(task))


@lru_cache(maxsize=1)
def _counter(space: type, options: str, stack: Stack, image: Shape) -> Any:
    """The arguments are all that the cost of a named part can depend on."""
    from hesm.cells.nn.cost import PartCounter

    return PartCounter(image)
