"""Genotypes as text: printed as the field does, and read as people paste them, without `eval`."""

import ast
import re
from collections import Counter
from typing import Any

from hesm.core import Edge, Graph, InputError, unknown
from hesm_darts.genotype import INPUTS, OPERATIONS, Genotype

FIELDS = ("normal", "normal_concat", "reduce", "reduce_concat")
MAX_NODES = 64
EXAMPLE = "Genotype(normal=[('sep_conv_3x3', 0), ...], normal_concat=[2, 3, 4, 5], reduce=...)"


def format_genotype(genotype: Genotype) -> str:
    fields = [
        f"{name}={_listed(cell)}, {name}_concat={list(cell.outputs)}"
        for name, cell in zip(genotype._fields, genotype, strict=True)
    ]
    return f"Genotype({', '.join(fields)})"


def _listed(cell: Graph) -> list[tuple[Any, ...]]:
    if set(Counter(edge.node for edge in cell.edges).values()) == {2}:
        return [(edge.operation, edge.input) for edge in cell.edges]
    return [tuple(edge) for edge in cell.edges]


def parse_genotype(text: str) -> Genotype:
    call = _find_call(text)
    nodes = dict(zip(FIELDS, call.args, strict=False))
    nodes |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    for name in nodes:
        if name not in FIELDS:
            raise unknown("genotype field", name, FIELDS)
    values = {name: _literal(name, node) for name, node in nodes.items()}
    return Genotype(*(_cell(name, values) for name in Genotype._fields))


def _find_call(text: str) -> ast.Call:
    """The one `Genotype(...)` in the text, whatever stands around it: a name, a log's prefix."""
    text = text.translate(str.maketrans("\u2018\u2019\u201c\u201d\xa0", "''\"\" "))
    text = re.sub(r"#.*", "", text)
    calls = re.findall(r"\bGenotype\s*(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))", text)
    if not calls:
        raise InputError(f"Found no complete genotype. Expected {EXAMPLE}.")
    if len(set(calls)) > 1:
        raise InputError(f"Found {len(set(calls))} genotypes. Keep only the one to use.")
    try:
        call = ast.parse(f"Genotype{calls[0]}", mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"The genotype is malformed: {error.args[0]}.") from None
    assert isinstance(call, ast.Call)
    return call


def _literal(name: str, node: ast.expr) -> list[Any]:
    try:
        match node:
            case ast.Call(func=ast.Name(id="list"), args=[inner]):
                return _literal(name, inner)
            case ast.Call(func=ast.Name(id="range"), args=bounds):
                return list(range(*map(ast.literal_eval, bounds))[: MAX_NODES + 1])
        return list(ast.literal_eval(node))
    except TypeError, ValueError:
        raise InputError(f"The genotype's {name} must be a plain list, as in {EXAMPLE}.") from None


def _cell(name: str, values: dict[str, list[Any]]) -> Graph:
    if not values.get(name):
        raise InputError(f"The genotype has no {name} cell. Expected {EXAMPLE}.")
    entries = values[name]
    edges = [_edge(name, position, entry) for position, entry in enumerate(entries)]
    if len(entries[0]) == 2 and len(entries) % 2:
        raise InputError(f"The {name} cell lists {len(entries)} edges, but each node takes two.")
    inner = sorted({edge.node for edge in edges})
    if inner != list(range(INPUTS, INPUTS + len(inner))) or len(inner) > MAX_NODES:
        raise InputError(
            f"The {name} cell must number its nodes 2, 3, 4 and so on, up to {MAX_NODES} of them."
        )
    outputs = values.get(f"{name}_concat", inner)
    if not outputs or any(type(node) is not int or node not in inner for node in outputs):
        raise InputError(f"{name}_concat is {outputs}, but the cell's inner nodes are {inner}.")
    return Graph(tuple(sorted(edges, key=lambda edge: edge.node)), tuple(outputs), INPUTS)


def _edge(name: str, position: int, entry: Any) -> Edge:
    match entry:
        case (str(operation), int(source)):
            node = INPUTS + position // 2
        case (int(node), int(source), str(operation)):
            pass
        case _:
            raise InputError(
                f"The {name} cell has the entry {entry!r}. "
                "Expected (operation, input) or (node, input, operation)."
            )
    if operation not in OPERATIONS:
        from hesm.cells.nn import OPERATIONS as BUILDABLE  # takes seconds to import

        if operation not in BUILDABLE:
            raise unknown("operation", operation, BUILDABLE)
    if not 0 <= source < node:
        raise InputError(f"Node {node} of the {name} cell reads {source}, not an earlier node.")
    return Edge(node, source, operation)
