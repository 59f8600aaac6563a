"""Decodes a catalogue once, in parallel, into a memory-mapped array."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from hesm.data.cache import cache_folder, cached, require_room
from hesm.data.catalogue import Catalogue
from hesm.data.pixels import Pixels, Shape, as_shown, fit, has_colour
from hesm.data.stores import Files, Store

type OnProgress = Callable[[int, int], None]  # images done, and in all

CACHE_FORMAT = 1
CHUNK_PIXELS = 2_000_000  # of source images; about 0.1 s of work
PARALLEL_PIXELS = 8_000_000  # below this, starting processes costs more than it saves
FILE_PIXELS = 4000  # opening a file costs as much as decoding this many
FACTS = np.dtype([("digest", np.uint64), ("coloured", np.bool_)])


@dataclass(frozen=True)
class Decoded:
    images: Pixels
    facts: NDArray[np.void]  # of type FACTS; `coloured` is set only where colour was dropped
    unreadable: dict[int, str]


def decode(catalogue: Catalogue, shape: Shape, on_progress: OnProgress) -> Decoded:
    size = (len(catalogue.store), *shape)
    if catalogue.version is None:
        with tempfile.TemporaryFile(dir=cache_folder()) as file:
            facts, unreadable = _write(catalogue, shape, file, on_progress)
            return Decoded(np.memmap(file, np.uint8, "r", shape=size), facts, unreadable)

    def fill(folder: Path) -> None:
        with (folder / "images").open("wb") as file:
            facts, unreadable = _write(catalogue, shape, file, on_progress)
        np.save(folder / "facts.npy", facts)
        (folder / "unreadable.json").write_text(json.dumps(list(unreadable.items())))

    variant = "-".join(map(str, (CACHE_FORMAT, *shape)))
    folder = cached(catalogue.name, catalogue.version, variant, fill)
    return Decoded(
        np.memmap(folder / "images", np.uint8, "r", shape=size),
        np.load(folder / "facts.npy"),
        dict(json.loads((folder / "unreadable.json").read_text())),
    )


def decode_some(catalogue: Catalogue, indices: Sequence[int], shape: Shape) -> Pixels:
    return np.concatenate([chunk.images for chunk in _chunks(catalogue, indices, shape)])


def _write(
    catalogue: Catalogue, shape: Shape, file: IO[bytes], on_progress: OnProgress
) -> tuple[NDArray[np.void], dict[int, str]]:
    total = len(catalogue.store)
    require_room(total * int(np.prod(shape)), f"Decoding {catalogue.name}")
    unreadable: dict[int, str] = {}
    facts, done = np.empty(total, FACTS), 0
    for chunk in _chunks(catalogue, range(total), shape):
        file.write(chunk.images.data)
        facts[done : done + len(chunk.facts)] = chunk.facts
        unreadable |= {done + offset: reason for offset, reason in chunk.unreadable.items()}
        done += len(chunk.facts)
        on_progress(done, total)
    file.flush()
    return facts, unreadable


def _chunks(catalogue: Catalogue, indices: Sequence[int], shape: Shape) -> Iterator[Decoded]:
    store, native = catalogue.store, catalogue.native_shape
    work = max(native.height * native.width, shape.height * shape.width) + FILE_PIXELS
    step = max(CHUNK_PIXELS // work, 4)
    chunks = [indices[start : start + step] for start in range(0, len(indices), step)]
    if not isinstance(store, Files) or len(indices) * work < PARALLEL_PIXELS:
        return (_decode_chunk(store, chunk, shape) for chunk in chunks)

    from joblib import Parallel, delayed  # a load from the cache does without

    jobs = (delayed(_decode_chunk)(store.part(x), range(len(x)), shape) for x in chunks)
    return Parallel(n_jobs=-1, return_as="generator", pre_dispatch="4*n_jobs")(jobs)


def _decode_chunk(store: Store, indices: Sequence[int], shape: Shape) -> Decoded:
    images = np.zeros((len(indices), *shape), np.uint8)
    facts, unreadable = np.zeros(len(indices), FACTS), {}
    for offset, index in enumerate(indices):
        try:
            with store.open(index) as opened:
                image = as_shown(opened, side=max(shape[:2]))
                images[offset] = pixels = fit(image, shape)
                lost_colour = shape.colours == 1 and has_colour(image)
        except Exception as error:  # Pillow's decoders raise many kinds
            unreadable[offset] = str(error) or type(error).__name__
        else:
            facts[offset] = (
                int.from_bytes(blake2b(pixels.data, digest_size=8).digest()),
                lost_colour,
            )
    return Decoded(images, facts, unreadable)
