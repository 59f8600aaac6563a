"""Where a source's images lie until they are decoded."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from hesm.data import legacy
from hesm.data.cache import digest
from hesm.data.pictures import Picture, read_picture
from hesm.data.values import channels_last, check_same_range, value_range


class Store(ABC):
    @property
    def source_range(self) -> list[list[float]] | None:
        """The values that became 0 and 255, if they may not have meant black and white."""
        return None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, index: int, rules: int, side: int | None = None) -> Picture:
        """`side` is the most that is needed, and `rules` the run's `data_rules`."""

    @property
    def key(self) -> str:
        """Tells apart the stores that different settings make of one source."""
        return ""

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

    @property
    def key(self) -> str:
        return digest("\0".join(self.names))

    def open(self, index: int) -> IO[bytes]:
        if self.spans is None:
            return open(os.path.join(self.root, self.names[index]), "rb")  # noqa: PTH118, PTH123
        start, length = self.spans[index]
        with Path(self.root).open("rb") as file:
            file.seek(start)
            return io.BytesIO(file.read(length))

    def read(self, index: int, rules: int, side: int | None = None) -> Picture:
        with self.open(index) as file:
            return (legacy.read_picture if rules == 1 else read_picture)(file, side)

    def part(self, indices: Sequence[int]) -> Files:
        """A store that is cheap to send to another process."""
        spans = self.spans and [self.spans[each] for each in indices]
        return Files(self.root, [self.names[each] for each in indices], spans)


class Items(Store):
    """Arrays, tensors, Pillow images or paths, from one sequence after another."""

    def __init__(self, sequences: Sequence[Any]) -> None:
        self._sequences = sequences
        self._starts = np.cumsum([0, *map(len, sequences)])
        self._range = value_range(sequences[0])
        for other in sequences[1:]:
            check_same_range(self._range, other)

    @property
    def source_range(self) -> list[list[float]] | None:
        return self._range.unverified

    def __len__(self) -> int:
        return int(self._starts[-1])

    def read(self, index: int, rules: int, side: int | None = None) -> Picture:
        which = int(self._starts.searchsorted(index, side="right")) - 1
        item = self._sequences[which][index - int(self._starts[which])]
        if isinstance(item, Image.Image):
            return legacy.picture_of(item.copy()) if rules == 1 else Picture.of_image(item.copy())
        if isinstance(item, str | Path):
            return Files("", [str(item)]).read(0, rules, side)
        values = channels_last(item)
        if values.dtype != np.uint8:
            if not np.isfinite(values).all():
                raise ValueError("it holds NaN or infinite values")
            if rules == 1 or not self._range.is_deep:
                values = self._range.scale(values).round().clip(0, 255).astype(np.uint8)
        return Picture.of_array(values)
