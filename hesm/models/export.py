"""The interface of an export format, and the check that every exported file must pass."""

import logging
import tempfile
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hesm.core import SearchError, derive_rng
from hesm.core.registry import installed
from hesm.data import Pixels, Shape
from hesm.models.card import Card

TOLERANCE = 1e-3  # as a share of the largest logit

type Runner = Callable[[Pixels], np.ndarray]
"""Runs an exported file: from uint8 images (batch, height, width, colours) to logits."""


class Exporter(ABC):
    """A file format. The name under which it is registered is also its files' suffix."""

    @abstractmethod
    def write(self, classifier: Any, card: Card, path: Path) -> Runner:
        """Write one file, load it again, and return a function that runs what was loaded.

        Args:
            classifier: A torch module from uint8 images (batch, height, width, colours) to logits.
            card: The facts about the model. `card.metadata()` belongs in the file.
            path: The file to write.
        """


def export(
    classifier: Any, card: Card, format: str, examples: Pixels | None = None
) -> tuple[bytes, float]:
    """A file's content, and the largest difference between its logits and PyTorch's."""
    exporter: Exporter = installed().load("exporter", format, Exporter)()
    with tempfile.TemporaryDirectory() as folder, quietly():
        path = Path(folder, f"model.{format}")
        run = exporter.write(classifier, card, path)
        return path.read_bytes(), compare_logits(classifier, run, card.shape, examples)


def compare_logits(
    classifier: Any, run: Runner, shape: Shape, examples: Pixels | None = None
) -> float:
    """The largest difference, on noise and any `examples`. Too large a one is an error."""
    largest = 0.0
    for images in (noise(shape, 1), noise(shape, 5), *([] if examples is None else [examples])):
        expected = classifier.logits(images)
        difference = float(np.abs(run(images) - expected).max())
        if not difference <= TOLERANCE * max(np.abs(expected).max(), 1):
            raise SearchError(f"The exported logits are off by {difference:.2g}; not saved.")
        largest = max(largest, difference)
    return largest


def noise(shape: Shape, count: int) -> Pixels:
    return derive_rng(count, "noise").integers(256, size=(count, *shape), dtype=np.uint8)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide what torch's exporters say about their own internals."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
