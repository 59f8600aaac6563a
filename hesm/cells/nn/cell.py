"""A cell: a small graph whose nodes sum the operations on their incoming edges."""

from collections import Counter
from collections.abc import Sequence

from torch import Tensor, nn

from hesm.cells.nn.operations import Rectified
from hesm.cells.nn.parts import Parts
from hesm.core.graph import Edge, Graph
from hesm.nn.layers import DropPath
from hesm.nn.layers.layout import concatenate


class Cell(nn.Module):
    """Takes the graph's inputs and concatenates its outputs, at half the size if it `reduces`."""

    def __init__(
        self, parts: Parts, place: str, graph: Graph, channels: int, reduces: bool
    ) -> None:
        super().__init__()
        self.graph = graph
        self.operations = nn.ModuleList()
        seen: Counter[Edge] = Counter()
        for edge in graph.edges:
            seen[edge] += 1  # an edge that is listed twice has two sets of weights
            where = f"{place}/{edge.input}-{edge.node}/{seen[edge]}"
            stride = 2 if reduces and edge.input < graph.inputs else 1
            self.operations.append(parts.operation(where, edge.operation, channels, stride))

    def forward(self, inputs: Sequence[Tensor], drop_path: DropPath | None = None) -> Tensor:
        nodes = dict(enumerate(inputs))
        rectified: dict[int, Tensor] = {}
        for (node, source, _), operation in zip(self.graph.edges, self.operations, strict=True):
            if isinstance(operation, Rectified):
                if source not in rectified:
                    rectified[source] = nodes[source].relu()
                term = operation(rectified[source])
            else:
                term = operation(nodes[source])
            if drop_path and not isinstance(operation, nn.Identity):
                term = drop_path(term)
            if node in nodes:  # nothing else reads a convolution's output, so it can be reused
                is_own = isinstance(operation, Rectified)
                term = term.add_(nodes[node]) if is_own else term + nodes[node]
            nodes[node] = term
        return concatenate([nodes[node] for node in self.graph.outputs])
