"""The network that DARTS stacks from a genotype."""

from functools import partial

from torch import Tensor, nn

from hesm.cells import Stack
from hesm.cells.nn import (
    Cell,
    Head,
    Parts,
    Rectified,
    auxiliary_head,
    convolution,
    factorized_reduce,
    stem,
)
from hesm.nn.layers import DropPath, Network
from hesm_darts.genotype import Genotype

STEM_WIDENING = 3


class DartsNetwork(Network):
    """A stem, then cells that each read the two before; those at 1/3 and 2/3 halve the image."""

    def __init__(self, genotype: Genotype, stack: Stack, parts: Parts) -> None:
        super().__init__()
        channels = stack.channels
        older = newer = STEM_WIDENING * channels
        self.stem = parts.get("stem", partial(stem, stack.colours, newer, stack.stem_stride))
        self.cells = nn.ModuleList()
        self.older_adapters = nn.ModuleList()
        self.newer_adapters = nn.ModuleList()
        self.auxiliary: nn.Module | None = None
        reductions = (stack.cells // 3, 2 * stack.cells // 3)
        self.auxiliary_after = reductions[-1]
        for index in range(stack.cells):
            reduces = index in reductions
            channels *= 2 if reduces else 1
            graph = genotype.reduce if reduces else genotype.normal
            adapt_older = factorized_reduce if index - 1 in reductions else _adapter
            self.older_adapters.append(
                parts.get(f"{index}/older", partial(adapt_older, older, channels))
            )
            self.newer_adapters.append(
                parts.get(f"{index}/newer", partial(_adapter, newer, channels))
            )
            self.cells.append(Cell(parts, str(index), graph, channels, reduces))
            older, newer = newer, len(graph.outputs) * channels
            if stack.auxiliary and index == self.auxiliary_after:
                build = partial(auxiliary_head, newer, stack.classes)
                self.auxiliary = parts.get("auxiliary", build)
        self.head = parts.get("head", partial(Head, newer, stack.classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self._features(images, None)[0])

    def training_logits(
        self, images: Tensor, drop_path: DropPath | None
    ) -> tuple[Tensor, Tensor | None]:
        last, middle = self._features(images, drop_path)
        return self.head(last), None if self.auxiliary is None else self.auxiliary(middle)

    def _features(self, images: Tensor, drop_path: DropPath | None) -> tuple[Tensor, Tensor]:
        """The last cell's output, and the one that the auxiliary head reads."""
        output = middle = self.stem(images)
        older = None
        layers = zip(self.cells, self.older_adapters, self.newer_adapters, strict=True)
        for index, (cell, adapt_older, adapt_newer) in enumerate(layers):
            newer = output.relu_()  # the auxiliary head, its other reader, starts with one too
            inputs = adapt_older(newer if older is None else older), adapt_newer(newer)
            older, output = newer, cell(inputs, drop_path)
            if index == self.auxiliary_after:
                middle = output
        return output, middle


def _adapter(inputs: int, outputs: int) -> Rectified:
    return Rectified(*convolution(inputs, outputs))
