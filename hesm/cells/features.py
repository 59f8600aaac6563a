"""Structural features of a cell, for surrogates."""

from collections.abc import Sequence

import numpy as np

from hesm.core import Array, Graph

DEEPEST_COUNTED = 3  # longer paths are counted as having this many operations


class Structure:
    """Counts of live edges, degrees and paths, for each operation and each family of them.

    The idea is that of GRAF (Kadlecová et al., ICML 2024). All operations are treated alike.
    """

    def __init__(self, operations: Sequence[str]) -> None:
        names = [name for name in operations if name != "none"]
        families = [{name for name in names if word in name} for word in ("conv", "pool", "")]
        kinds = [{name} for name in names] + [each for each in families if len(each) > 1]
        self._index = {name: index for index, name in enumerate(names)}
        self._kinds = np.array([[name in kind for kind in kinds] for name in names], np.float32)
        self._changes = np.array([name != "skip_connect" for name in names], np.float32)

    def features(self, graph: Graph) -> Array:
        width = len(self._index)
        degrees = np.zeros((3, width), np.float32)  # all edges, from an input, into an output
        paths = {node: [(0,) * width] for node in range(graph.inputs)}  # operations on each
        for node, source, name in graph.live_edges():
            at = self._index[name]
            degrees[:, at] += 1, source < graph.inputs, node in graph.outputs
            longer = [(*each[:at], each[at] + 1, *each[at + 1 :]) for each in paths[source]]
            paths.setdefault(node, []).extend(longer)
        whole = [each for node in graph.outputs for each in paths.get(node, ())]
        counts = np.array(whole or [(0,) * width], np.float32)
        along, depths = counts @ self._kinds, counts @ self._changes
        by_depth = np.bincount(
            np.minimum(depths, DEEPEST_COUNTED).astype(int), minlength=DEEPEST_COUNTED + 1
        ) * bool(whole)
        return np.concatenate(
            [
                (degrees @ self._kinds).ravel(),
                along.max(axis=0),
                along.min(axis=0),
                along.mean(axis=0),
                by_depth,
                by_depth > 0,
            ],
            dtype=np.float32,
        )
