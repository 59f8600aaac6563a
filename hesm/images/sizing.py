"""Chooses a network's size from the data, the kind of device and the budget.

The rules read a nominal speed, never a clock, so they give the same answer every time.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from hesm.config import NetworkOptions
from hesm.data import Shape
from hesm.nn import Stack

MOST_STEM_STRIDE = 4  # beyond it, images are shrunk when they are decoded
CHANNEL_STEPS = (2, 4, 6, 8, 12, 16, 24, 32)


class Scale(NamedTuple):
    cells: int
    channels: int
    side: int  # about how many pixels the first cell sees along a side


DARTS_SCALE = Scale(8, 16, 32)
SEARCH_SCALE = Scale(6, 16, 16)  # at most
LADDER = (
    Scale(3, 16, 16),
    Scale(5, 16, 16),
    Scale(5, 24, 16),
    Scale(5, 32, 16),
    Scale(8, 32, 16),
    Scale(8, 32, 32),
    Scale(14, 32, 32),
)


class Speed(NamedTuple):
    """A step's seconds: a fixed cost for each cell, and one for each activation."""

    per_cell: float
    per_activation: float

    def times(self, factor: float) -> "Speed":
        return Speed(factor * self.per_cell, factor * self.per_activation)


# The CPU's is fitted to two cores with bf16. The GPU's is an estimate that no GPU has checked.
SPEEDS = {"cpu": Speed(4.5e-3, 1.3e-8), "cuda": Speed(5e-3, 2e-10)}


@dataclass(frozen=True)
class Size:
    """A scale applied to some images, leaving alone what the user has set."""

    scale: Scale
    native: Shape
    given: NetworkOptions

    @property
    def cells(self) -> int:
        return self.given.cells or self.scale.cells

    @property
    def channels(self) -> int:
        return self.given.channels or self.scale.channels

    @property
    def image(self) -> tuple[int, int]:
        height, width, _ = self.native
        stride = self.given.stem_stride or MOST_STEM_STRIDE
        factor = min(stride * self.scale.side / math.sqrt(height * width), 1)
        if self.given.height or self.given.width:
            factor = (self.given.height or 0) / height or (self.given.width or 0) / width
        return (
            self.given.height or max(round(height * factor), 1),
            self.given.width or max(round(width * factor), 1),
        )

    @property
    def stem_stride(self) -> int:
        halvings = round(math.log2(math.sqrt(math.prod(self.image)) / self.scale.side))
        return self.given.stem_stride or 2 ** max(halvings, 0)

    def stack(self, classes: int, colours: int, auxiliary: bool = False) -> Stack:
        return Stack(self.cells, self.channels, classes, colours, self.stem_stride, auxiliary)

    def for_search(self) -> "Size":
        """A smaller network for the candidates; docs/benchmarks.md has what each saving costs."""
        given = self.given
        is_own = bool(given.cells and given.channels)  # the user has sized the network
        has_room = math.sqrt(math.prod(self.image)) / self.stem_stride >= 2 * SEARCH_SCALE.side
        stride = self.stem_stride * (2 if has_room and not (is_own or given.stem_stride) else 1)
        channels = given.channels or min(self.channels, SEARCH_SCALE.channels)
        changes = {
            "cells": given.search_cells or given.cells or min(self.cells, SEARCH_SCALE.cells),
            "channels": given.search_channels or channels,
            "stem_stride": given.search_stem_stride or stride,
        }
        return replace(self, given=given.model_copy(update=self._own() | changes))

    def settled(self) -> dict[str, int]:
        """The `network` section that gives this size again."""
        search = self.for_search()
        return self._own() | {
            "search_cells": search.cells,
            "search_channels": search.channels,
            "search_stem_stride": search.stem_stride,
        }

    def _own(self) -> dict[str, int]:
        height, width = self.image
        return {
            "cells": self.cells,
            "channels": self.channels,
            "height": height,
            "width": width,
            "stem_stride": self.stem_stride,
        }

    def step_seconds(self, speed: Speed, batch_size: int) -> float:
        activations = batch_size * self.channels * math.prod(self.image) / self.stem_stride**2
        return self.cells * (speed.per_cell + speed.per_activation * activations)

    def smaller(self, by_resolution: bool) -> Self | None:
        """One step down, giving up first what costs the least accuracy."""
        cells, channels, side = self.scale
        narrower = max((each for each in CHANNEL_STEPS if each < channels), default=channels)
        steps = (
            (cells > 5, Scale(max(cells - 3, 5), channels, side)),
            (channels > 16, Scale(cells, narrower, side)),
            (by_resolution and side > 16, Scale(cells, channels, side // 2)),
            (cells > 3, Scale(3, channels, side)),
            (channels > 8, Scale(cells, narrower, side)),
            (by_resolution and side > 8, Scale(cells, channels, side // 2)),
            (channels > narrower, Scale(cells, narrower, side)),
            (by_resolution and side > 2, Scale(cells, channels, side // 2)),
        )
        return next((replace(self, scale=scale) for applies, scale in steps if applies), None)


def largest_size(
    native: Shape, given: NetworkOptions, speed: Speed, batch_size: int, step_seconds: float
) -> Size:
    """The largest size whose step takes at most `step_seconds`, or else the smallest."""
    if given.cells and given.channels:
        return Size(DARTS_SCALE, native, given)
    sizes = [Size(scale, native, given) for scale in LADDER]
    affordable = [each for each in sizes if each.step_seconds(speed, batch_size) <= step_seconds]
    return (affordable or sizes[:1])[-1]
