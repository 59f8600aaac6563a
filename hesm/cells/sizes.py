"""The size of a network of cells: how many cells, how many channels, and at what resolution."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pydantic import Field

from hesm.nn import Context, NetworkOptions

MAX_STEM_STRIDE = 4  # larger images are shrunk when they are decoded
CHANNELS = (2, 4, 6, 8, 12, 16, 24, 32)


class StackOptions(NetworkOptions):
    cells: int | None = Field(None, ge=3, le=200, description="Cells in the stack.")
    channels: int | None = Field(None, ge=2, le=2048, description="Channels of the first cell.")
    stem_stride: Literal[1, 2, 4, 8, 16, 32, 64] | None = Field(
        None, description="By how much the stem shrinks images before the first cell."
    )
    search_cells: int | None = Field(
        None, ge=3, le=200, description="`cells` for candidates and semifinalists."
    )
    search_channels: int | None = Field(
        None, ge=2, le=2048, description="`channels` for candidates and semifinalists."
    )
    search_stem_stride: Literal[1, 2, 4, 8, 16, 32, 64, 128] | None = Field(
        None, description="`stem_stride` for candidates and semifinalists."
    )


@dataclass(frozen=True)
class Stack:
    """Everything about a network of cells that is not searched."""

    cells: int
    channels: int
    classes: int
    colours: int = 3
    stem_stride: int = 1  # a power of two
    auxiliary: bool = False  # whether it has an auxiliary head

    @classmethod
    def of(cls, context: Context) -> Self:
        size, auxiliary = context.size, context.recipe.auxiliary_weight > 0
        data = context.classes, context.native.colours
        return cls(size.cells, size.channels, *data, size.stem_stride, auxiliary)


class Scale(NamedTuple):
    cells: int
    channels: int
    side: int  # about how many pixels the first cell sees along a side

    def apply(self, context: Context) -> Context:
        """Give the context this scale, but for the options that the user has set."""
        given: StackOptions = context.requested
        max_side = (given.stem_stride or MAX_STEM_STRIDE) * self.side
        image_side = _side(context.with_size(max_side))
        stride = given.stem_stride or 2 ** max(round(math.log2(image_side / self.side)), 0)
        cells, channels = given.cells or self.cells, given.channels or self.channels
        is_users_size = (given.cells and given.channels) or given.stem_stride
        proxy_halves = image_side / stride >= 2 * PROXY.side and not is_users_size
        return context.with_size(
            max_side,
            cells=cells,
            channels=channels,
            stem_stride=stride,
            search_cells=given.search_cells or given.cells or min(cells, PROXY.cells),
            search_channels=given.search_channels
            or given.channels
            or min(channels, PROXY.channels),
            search_stem_stride=given.search_stem_stride or stride * (2 if proxy_halves else 1),
        )


DARTS = Scale(8, 16, 32)  # the network that DARTS itself searches with
PROXY = Scale(6, 16, 16)  # the largest for candidates; docs/benchmarks.md has what it costs
LADDER = (
    Scale(3, 16, 16),
    Scale(5, 16, 16),
    Scale(5, 24, 16),
    Scale(5, 32, 16),
    Scale(8, 32, 16),
    Scale(8, 32, 32),
    Scale(14, 32, 32),
)


def smaller(context: Context, keep_resolution: bool) -> Context | None:
    """One step down. What costs the least accuracy is given up first."""
    cells, channels = context.size.cells, context.size.channels
    side = 2 ** max(round(math.log2(_side(context) / context.size.stem_stride)), 0)
    fewer_channels = max((each for each in CHANNELS if each < channels), default=channels)
    narrower = Scale(cells, fewer_channels, side)
    coarser = Scale(cells, channels, side if keep_resolution else max(side // 2, 1))
    steps = (
        (cells > 5, Scale(max(cells - 3, 5), channels, side)),
        (channels > 16, narrower),
        (side > 16, coarser),
        (cells > 3, Scale(3, channels, side)),
        (channels > 8, narrower),
        (side > 8, coarser),
        (channels > 2, narrower),
        (side > 2, coarser),
    )
    # A step that only touches what the user has set changes nothing, and is passed over.
    unchanged = Scale(cells, channels, side).apply(context)
    options = (scale.apply(context) for applies, scale in steps if applies)
    return next((each for each in options if each != unchanged), None)


def _side(context: Context) -> float:
    return math.sqrt(context.image.height * context.image.width)
