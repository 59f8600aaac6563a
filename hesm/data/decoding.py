"""Decodes a catalogue once, in parallel, into a memory-mapped array."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b, sha256
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hesm.data.cache import cache_folder, cached, digest, require_room
from hesm.data.catalogue import Catalogue
from hesm.data.duplicates import THUMBNAIL_SIDE, find_shots, thumbnail
from hesm.data.pictures import Picture, reduction
from hesm.data.pixels import PixelRule, Pixels, Shape, fit, has_colour
from hesm.data.stores import Files, Store

type OnProgress = Callable[[int, int], None]  # images done, and in all

CACHE_FORMAT = 2
CHUNK_PIXELS = 2_000_000  # of source images; about 0.1 s of work
PARALLEL_PIXELS = 8_000_000  # below this, starting processes costs more than it saves
FILE_PIXELS = 4000  # opening a file costs as much as decoding this many
IDENTIFIED_SIDE = 64  # images are told apart as if for this side, whatever side a run needs
FACTS = np.dtype(
    [("digest", "u8"), ("shot", "i4"), ("height", "i4"), ("width", "i4"), ("coloured", "?")]
)


@dataclass(frozen=True)
class Decoded:
    images: Pixels
    facts: NDArray[np.void]  # of type FACTS; `coloured` is set only where colour was dropped
    unreadable: dict[int, str]


class _Chunk(NamedTuple):
    decoded: Decoded
    thumbnails: Pixels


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

    reading = digest(f"{catalogue.store.key} {catalogue.pixel_rule}")
    variant = "-".join(map(str, (CACHE_FORMAT, *shape, reading)))
    folder = cached(catalogue.name, catalogue.version, variant, fill)
    return Decoded(
        np.memmap(folder / "images", np.uint8, "r", shape=size),
        np.load(folder / "facts.npy"),
        dict(json.loads((folder / "unreadable.json").read_text())),
    )


def decode_some(catalogue: Catalogue, indices: Sequence[int], shape: Shape) -> Pixels:
    return np.concatenate([x.decoded.images for x in _chunks(catalogue, indices, shape, False)])


def _write(
    catalogue: Catalogue, shape: Shape, file: IO[bytes], on_progress: OnProgress
) -> tuple[NDArray[np.void], dict[int, str]]:
    total = len(catalogue.store)
    require_room(total * (int(np.prod(shape)) + THUMBNAIL_SIDE**2), f"Decoding {catalogue.name}")
    unreadable: dict[int, str] = {}
    facts, done = np.empty(total, FACTS), 0
    with tempfile.TemporaryFile(dir=cache_folder()) as small:
        for chunk, thumbnails in _chunks(catalogue, range(total), shape, identifies=True):
            file.write(chunk.images.data)
            small.write(thumbnails.data)
            facts[done : done + len(chunk.facts)] = chunk.facts
            unreadable |= {done + offset: reason for offset, reason in chunk.unreadable.items()}
            done += len(chunk.facts)
            on_progress(done, total)
        small.flush()
        thumbnails = np.memmap(small, np.uint8, "r", shape=(total, THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        facts["shot"] = find_shots(np.asarray(thumbnails), facts["digest"])
    file.flush()
    return facts, unreadable


def _chunks(
    catalogue: Catalogue, indices: Sequence[int], shape: Shape, identifies: bool
) -> Iterator[_Chunk]:
    store, native = catalogue.store, catalogue.native_shape
    work = max(native.height * native.width, shape.height * shape.width) + FILE_PIXELS
    step = max(CHUNK_PIXELS // work, 4)
    chunks = [indices[start : start + step] for start in range(0, len(indices), step)]
    how = catalogue.pixel_rule, shape, identifies
    if not isinstance(store, Files) or len(indices) * work < PARALLEL_PIXELS:
        return (_decode_chunk(store, chunk, *how) for chunk in chunks)

    from joblib import Parallel, delayed  # a load from the cache does without

    jobs = (delayed(_decode_chunk)(store.part(x), range(len(x)), *how) for x in chunks)
    return Parallel(n_jobs=-1, return_as="generator", pre_dispatch="4*n_jobs")(jobs)


def _decode_chunk(
    store: Store, indices: Sequence[int], rule: PixelRule, shape: Shape, identifies: bool
) -> _Chunk:
    images, side = np.zeros((len(indices), *shape), np.uint8), max(shape[:2])
    thumbnails = np.zeros((len(indices), THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.uint8)
    facts, unreadable = np.zeros(len(indices), FACTS), {}
    for offset, index in enumerate(indices):
        try:
            image = rule.shown(picture := store.read(index, rule.rules, side))
            images[offset] = pixels = fit(image, shape)
            if not identifies:
                continue
            lost_colour = shape.colours == 1 and has_colour(image)
            if rule.rules == 1:
                identity = blake2b(pixels.data, digest_size=8).digest()
            else:
                scales = (reduction(picture.size, each) for each in (side, IDENTIFIED_SIDE))
                if picture.is_jpeg and len(set(scales)) > 1:
                    image = rule.shown(store.read(index, rule.rules, IDENTIFIED_SIDE))
                identity, thumbnails[offset] = _identity(picture, image), thumbnail(image)
        except Exception as error:  # the decoders raise many kinds
            unreadable[offset] = str(error) or type(error).__name__
        else:
            facts[offset] = int.from_bytes(identity), 0, *picture.upright_size, lost_colour
    return _Chunk(Decoded(images, facts, unreadable), thumbnails)


def _identity(picture: Picture, shown: Image.Image) -> bytes:
    """A deep image goes by its own values, since how it is shown depends on the others."""
    return sha256((picture.values if picture.is_deep else shown).tobytes()).digest()[:8]
