"""The network that NAS-Bench-201 stacks from a cell."""

from functools import partial

from torch import Tensor, nn

from hesm.cells import Stack
from hesm.cells.nn import Cell, Head, Parts, auxiliary_head, convolution, stem
from hesm.core import Edge, Graph
from hesm.nn.layers import BatchNorm, DropPath, Folding, Network

STAGES = 3


class Nb201Network(Network):
    """Three stages of cells; a residual block halves the image before the second and third."""

    def __init__(self, graph: Graph, stack: Stack, parts: Parts) -> None:
        super().__init__()
        edges = [
            edge._replace(operation=edge.operation.removeprefix("nor_"))
            for edge in graph.live_edges()
        ]
        graph = graph._replace(edges=tuple(edges or [Edge(graph.outputs[0], 0, "none")]))
        channels = stack.channels
        self.entries = nn.ModuleList(
            [parts.get("stem", partial(stem, stack.colours, channels, stack.stem_stride))]
        )
        self.stages = nn.ModuleList()
        self.auxiliary: nn.Module | None = None
        for stage in range(STAGES):
            if stage:
                self.entries.append(parts.get(f"{stage}/entry", partial(Halving, channels)))
                channels *= 2
            places = (f"{stage}.{x}" for x in range((stack.cells + stage) // STAGES))
            self.stages.append(
                nn.ModuleList(Cell(parts, place, graph, channels, False) for place in places)
            )
        if stack.auxiliary:
            build = partial(auxiliary_head, channels // 2, stack.classes)
            self.auxiliary = parts.get("auxiliary", build)
        self.norm = parts.get("norm", partial(BatchNorm, channels))
        self.head = parts.get("head", partial(Head, channels, stack.classes))

    def forward(self, images: Tensor) -> Tensor:
        return self._logits(images, None)[0]

    def training_logits(
        self, images: Tensor, drop_path: DropPath | None
    ) -> tuple[Tensor, Tensor | None]:
        logits, middle = self._logits(images, drop_path)
        return logits, None if self.auxiliary is None else self.auxiliary(middle)

    def _logits(self, x: Tensor, drop_path: DropPath | None) -> tuple[Tensor, Tensor]:
        """The logits, and what the auxiliary head reads: the second stage's output."""
        for entry, cells in zip(self.entries, self.stages, strict=True):
            middle, x = x, entry(x)
            for cell in cells.children():
                x = cell([x], drop_path)
        return self.head(self.norm(x).relu_()), middle


class Halving(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        wider = 2 * channels
        self.residual = Folding(
            *convolution(channels, wider, 3, stride=2),
            nn.ReLU(inplace=True),
            *convolution(wider, wider, 3),
        )
        self.shortcut = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True), nn.Conv2d(channels, wider, 1, bias=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.residual(x.relu()).add_(self.shortcut(x))
