"""Self-contained ONNX and pt2 files, checked against PyTorch before they are handed over."""

import copy
import json
import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hesm.core import SearchError
from hesm.data.pixels import RESIZE_RULE
from hesm.shipping.model import Card, Model

TOLERANCE = 1e-3  # of the largest logit
CHECKED_BATCHES = (1, 5)

Runner = Callable[[Tensor], np.ndarray]


def metadata(card: Card) -> dict[str, str]:
    return {
        "classes": json.dumps(card.classes),
        "height": str(card.shape.height),
        "width": str(card.shape.width),
        "mode": "L" if card.shape.colours == 1 else "RGB",
        "resize": RESIZE_RULE,
        "layout": "NHWC",
        "dtype": "uint8",
        "range": "0-255",
        "source_range": json.dumps(card.source_range),
        "output": "logits",
        "architecture": card.architecture,
    }


def export(model: Model, format: str, path: Path) -> float:
    """Write `path` only if its logits agree with PyTorch's, and return the largest difference."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, quietly():
        draft = Path(folder, f"model.{format}")
        run = WRITERS[format](model, draft)
        worst = 0.0
        for count in CHECKED_BATCHES:
            images = _noise(model.card, count)
            expected = model.classifier(images).numpy()
            difference = float(np.abs(run(images) - expected).max())
            if not difference <= TOLERANCE * max(np.abs(expected).max(), 1):
                raise SearchError(f"The exported logits are off by {difference:.2g}; not saved.")
            worst = max(worst, difference)
        draft.replace(path)
    return worst


def _noise(card: Card, count: int) -> Tensor:
    generator = torch.Generator().manual_seed(count)
    return torch.randint(256, (count, *card.shape), dtype=torch.uint8, generator=generator)


def _write_onnx(model: Model, path: Path) -> Runner:
    from hesm.shipping.runtime import session

    program = torch.onnx.export(
        model.classifier,
        (_noise(model.card, 2),),
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    assert program is not None
    # The exporter notes a stack trace on each node, which would give away local paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.metadata_props.update(metadata(model.card))
    program.save(path, external_data=False)
    loaded = session(path.read_bytes())
    return lambda images: loaded.run(None, {"images": images.numpy()})[0]


def _write_pt2(model: Model, path: Path) -> Runner:
    classifier = copy.deepcopy(model.classifier)
    classifier.to(memory_format=torch.contiguous_format)
    program = torch.export.export(
        classifier, (_noise(model.card, 2),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},)
    )
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(
        program, path, extra_files={"metadata.json": json.dumps(metadata(model.card))}
    )
    loaded = torch.export.load(path).module()
    return lambda images: loaded(images).detach().numpy()


WRITERS = {"onnx": _write_onnx, "pt2": _write_pt2}


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the exporters' remarks on their own internals."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
