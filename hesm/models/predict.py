"""Labels for image files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hesm.core import InputError
from hesm.data import Files
from hesm.data.pixels import fit
from hesm.data.tree import scan
from hesm.models.model import Model
from hesm.models.onnx import onnx_runner

BATCH_SIZE = 32


@dataclass(frozen=True)
class Label:
    """The likeliest class of one file or, if the file cannot be read, the reason."""

    path: str
    label: str | None = None
    probability: float | None = None
    error: str | None = None


def image_files(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        if not path.is_dir():
            yield str(path)
            continue
        tree = scan(path).images
        if not any(tree.values()):
            raise InputError(f"There are no images in {path}.")
        for place, names in tree.items():
            yield from (str(path.joinpath(*place, name)) for name in names)


def label_files(model: Model, files: list[str]) -> Iterator[Label]:
    if model.card.source_range:
        raise InputError(
            "This model learned from arrays whose values were not those of plain images, so it "
            "cannot label files. Search again on images that are not normalised."
        )
    run = onnx_runner(model.exported("onnx")[0])
    shape, rule, store = model.card.shape, model.card.pixel_rule, Files("", files)
    side = max(shape[:2]) if rule.rules > 1 else None
    for start in range(0, len(files), BATCH_SIZE):
        batch = files[start : start + BATCH_SIZE]
        images, errors = np.zeros((len(batch), *shape), np.uint8), {}
        for row in range(len(batch)):
            try:
                images[row] = fit(rule.shown(store.read(start + row, rule.rules, side)), shape)
            except Exception as error:  # the decoders raise many kinds
                errors[row] = str(error)
        logits = run(images).astype(np.float64)
        classes = logits.argmax(axis=1)
        chances = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)  # softmax
        for row, file in enumerate(batch):
            if row in errors:
                yield Label(file, error=errors[row])
            else:
                yield Label(file, model.card.classes[classes[row]], chances[row].item())
