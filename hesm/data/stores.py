"""Where a source's images lie until they are decoded."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hesm.core import InputError
from hesm.data.pixels import open_image

CHANNEL_COUNTS = (1, 3, 4)
RANGE_SAMPLE = 256


class Store(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def open(self, index: int) -> Image.Image: ...

    def name(self, index: int) -> str:
        return f"image {index}"


@dataclass(frozen=True)
class Files(Store):
    """Files under `root` or, with `spans`, stretches of the one file `root`."""

    root: str
    names: Sequence[str]
    spans: Sequence[Sequence[int]] | None = None

    def __len__(self) -> int:
        return len(self.names)

    def name(self, index: int) -> str:
        return self.names[index]

    def open(self, index: int) -> Image.Image:
        if self.spans is None:
            return open_image(os.path.join(self.root, self.names[index]))  # noqa: PTH118
        start, length = self.spans[index]
        with Path(self.root).open("rb") as file:
            file.seek(start)
            return open_image(io.BytesIO(file.read(length)))

    def part(self, chunk: range) -> Files:
        """A store that is cheap to send to another process."""
        within = slice(chunk.start, chunk.stop)
        return Files(self.root, self.names[within], self.spans and self.spans[within])


class Items(Store):
    """Arrays, tensors, Pillow images or paths, from one sequence after another."""

    def __init__(self, sequences: Sequence[Any]) -> None:
        self._sequences = sequences
        self._starts = np.cumsum([0, *map(len, sequences)])
        self._low: Any = 0.0
        self._high: Any = 255.0
        self.is_rescaled = False
        self._find_range(sequences[0])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def open(self, index: int) -> Image.Image:
        which = int(self._starts.searchsorted(index, side="right")) - 1
        item = self._sequences[which][index - int(self._starts[which])]
        if isinstance(item, Image.Image):
            return item.copy()
        if isinstance(item, str | Path):
            return open_image(str(item))
        values = _channels_last(item)
        if values.dtype != np.uint8:
            if not np.isfinite(values).all():
                raise ValueError("it holds NaN or infinite values")
            scaled = (values.astype(np.float32) - self._low) * (255 / (self._high - self._low))
            values = scaled.round().clip(0, 255).astype(np.uint8)
        return Image.fromarray(values[..., 0] if values.shape[-1] == 1 else values)

    def _find_range(self, items: Any) -> None:
        """Settle which values mean black and white, from the training images."""
        if isinstance(items[0], Image.Image | str | Path):
            return
        dtype = _channels_last(items[0]).dtype
        if dtype == np.uint8:
            return
        low, high = _extremes(items, step=max(len(items) // RANGE_SAMPLE, 1))
        if low.min() >= 0 and (high.max() <= 255 or dtype == np.uint16):
            self._high = 1.0 if high.max() <= 1 else 255.0 if high.max() <= 255 else 65535.0
            return
        self._low, high = _extremes(items, step=1)
        self._high = np.where(high > self._low, high, self._low + 1)
        self.is_rescaled = True


def _extremes(items: Any, step: int) -> tuple[Any, Any]:
    """The least and the greatest value of each channel."""
    low, high = np.array(np.inf), np.array(-np.inf)
    for index in range(0, len(items), step):
        values = np.nan_to_num(_channels_last(items[index]), posinf=0, neginf=0)
        low, high = np.minimum(low, values.min((0, 1))), np.maximum(high, values.max((0, 1)))
    return low, high


def _channels_last(item: Any) -> Any:
    is_tensor = hasattr(item, "detach")
    values = item.numpy(force=True) if is_tensor else np.asarray(item)
    if values.dtype.kind in "buif":
        if values.ndim == 2:
            return values[..., None]
        if values.ndim == 3:
            first, last = values.shape[0] in CHANNEL_COUNTS, values.shape[-1] in CHANNEL_COUNTS
            if first and (is_tensor or not last):
                return values.transpose(1, 2, 0)
            if last:
                return values
    raise InputError(
        f"An image has the shape {values.shape} and the type {values.dtype}. Expected numbers in "
        "the shape (height, width), with 1, 3 or 4 channels before or after, or with none."
    )
