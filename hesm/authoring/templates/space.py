from functools import partial

from torch import Tensor, nn

from hesm.core import CategoricalSpace, InputError, Picks
from hesm.graphs import Edge, Graph
from hesm.nn import Cell, Head, Network, Parts, Stack, TrainableSpace, stem

OPERATIONS = ("conv_1x1", "conv_3x3", "sep_conv_5x5", "max_pool_3x3", "skip_connect")
LENGTH = 3


class Example(CategoricalSpace, TrainableSpace[Picks]):
    """A chain of operations, with a shortcut around it. An architecture is their indices."""

    sizes = (len(OPERATIONS),) * LENGTH

    def format(self, architecture: Picks) -> str:
        return "|".join(OPERATIONS[pick] for pick in architecture)

    def parse(self, text: str) -> Picks:
        names = text.strip().split("|")
        if len(names) != LENGTH or not set(names) <= set(OPERATIONS):
            raise InputError(f"{text!r} is not a chain, such as {self.format((0,) * LENGTH)}.")
        return tuple(map(OPERATIONS.index, names))

    def graphs(self, architecture: Picks) -> dict[str, Graph]:
        edges = [Edge(at + 1, at, OPERATIONS[pick]) for at, pick in enumerate(architecture)]
        shortcut = Edge(LENGTH, 0, "skip_connect")
        return {"cell": Graph((*edges, shortcut), outputs=(LENGTH,), inputs=1)}

    def network(self, architecture: Picks, stack: Stack, parts: Parts) -> Network:
        return Stacked(self.graphs(architecture)["cell"], stack, parts)


class Stacked(Network):
    """Every module with weights comes from `parts`, so that a supernet can share it."""

    def __init__(self, graph: Graph, stack: Stack, parts: Parts) -> None:
        super().__init__()
        channels = stack.channels
        self.stem = parts.get("stem", partial(stem, stack.colours, channels, stack.stem_stride))
        self.cells = nn.ModuleList(
            Cell(parts, str(at), graph, channels, reduces=at % 3 == 1) for at in range(stack.cells)
        )
        self.head = parts.get("head", partial(Head, channels, stack.classes))

    def forward(self, images: Tensor) -> Tensor:
        x = self.stem(images)
        for cell in self.cells:
            x = cell([x])
        return self.head(x)
