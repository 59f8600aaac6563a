"""Finds the images that show the same shot, in time that grows linearly with their number.

Being alike is not enough: on a production line, all images are. So a distance counts only beside
the distances to the other images. There are two ways to be the same shot:

- A copy is far nearer to its original than the images that merely look like it are.
- Frames of a burst match once they are aligned, and hardly any other image looks like them.
"""

from collections.abc import Callable
from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hesm.core import derive_rng

THUMBNAIL_SIDE = 32
MIN_SIDE = 16  # smaller images that differ are too often alike by chance
# A distance is one less the correlation of two thumbnails' edges.
COPY_RATIO, LOOK_ALIKES = 0.1, 8  # of a copy's distance to that of the eighth-nearest image
BURST_DISTANCE, FAR = 0.18, 0.7
MAX_BURST, MAX_BURST_SHARE = 16, 0.05  # whichever is more; larger crowds are look-alikes
REFERENCES = 2048  # images that stand for the set
# Pairs are sought within blocks, of several orders that put similar images together.
ORDERS, BLOCK, PARTNERS, MIN_COARSE_CORRELATION = 8, 128, 8, 0.65
CHUNK = 4096

type Indices = NDArray[np.intp]


def thumbnail(image: Image.Image) -> NDArray[np.uint8]:
    """Blank for an image that is too small to compare."""
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    if min(image.size) < MIN_SIDE:
        return np.zeros(size, np.uint8)
    small = image.convert("L").resize(size, Image.Resampling.BILINEAR, reducing_gap=4)
    return np.frombuffer(small.tobytes(), np.uint8).reshape(size)


def find_shots(thumbnails: NDArray[np.uint8], digests: NDArray[np.uint64]) -> Indices:
    """A number for each image, which it shares with its copies and near-duplicates."""
    _, distinct, copies = np.unique(digests, return_index=True, return_inverse=True)
    coarse = _in_chunks(distinct, lambda part: _edges(_pooled(thumbnails[part], 4)))
    usable = np.flatnonzero(coarse.any(axis=1))
    if len(usable) < LOOK_ALIKES:
        return copies
    pairs = usable[_similar_pairs(coarse[usable])]
    same = _same_shots(lambda part: thumbnails[distinct[part]], pairs, usable)
    return components(len(distinct), same)[copies]


def components(count: int, pairs: Indices) -> Indices:
    """For each of `count` items, the lowest item that a chain of `pairs` joins it to."""
    roots = np.arange(count)
    while ((ends := roots[pairs])[:, 0] != ends[:, 1]).any():
        np.minimum.at(roots, ends.max(axis=1), ends.min(axis=1))
        while (roots != (higher := roots[roots])).any():
            roots = higher
    return roots


def _same_shots(read: Callable[[Indices], np.ndarray], pairs: Indices, usable: Indices) -> Indices:
    """Those of the `pairs` that are. `read` gives thumbnails."""
    involved, ends = np.unique(pairs, return_inverse=True)
    edges = _in_chunks(involved, lambda part: _fine_edges(read(part)).astype(np.float16))
    distances = _in_chunks(ends, lambda part: _distances(*edges[part.T].astype(np.float32)))
    pairs, distances = pairs[distances < FAR], distances[distances < FAR]
    involved, ends = np.unique(pairs, return_inverse=True)

    references = _fine_edges(read(usable[:REFERENCES]))  # a fair sample, being sorted by digest
    most = max(min(MAX_BURST, len(usable) // 4) / len(usable), MAX_BURST_SHARE)
    ranks = [min(LOOK_ALIKES, len(references) // 2), max(round(most * len(references)), 2)]

    def crowding(part: Indices) -> np.ndarray:
        return np.sort(1 - _fine_edges(read(part)) @ references.T)[:, ranks]

    to_look_alike, to_crowd = _in_chunks(involved, crowding)[ends].min(axis=1).T
    is_copy = distances < COPY_RATIO * to_look_alike
    frames = pairs[~is_copy & (to_crowd > FAR)]
    aligned = _in_chunks(frames, lambda part: _aligned_distances(*map(read, part.T)))
    frames = frames[aligned < BURST_DISTANCE]
    bursts = components(usable[-1] + 1, frames)
    is_short = np.bincount(bursts)[bursts[frames[:, 0]]] <= max(most * len(usable), 2)
    return np.concatenate([pairs[is_copy], frames[is_short]])


def _similar_pairs(coarse: np.ndarray) -> Indices:
    """Each image with its few likeliest partners."""
    count, rng, centre = len(coarse), derive_rng(0, "pairs"), coarse.mean(axis=0)
    block = count if count <= REFERENCES else BLOCK
    found = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.float32))]
    for _ in range(1 if block == count else ORDERS):
        planes = rng.standard_normal((coarse.shape[1], 32), np.float32)
        order = np.packbits(coarse @ planes > centre @ planes, axis=1).view(">u4")[:, 0].argsort()
        for members in np.array_split(order, -(-count // block)):
            similar = coarse[members] @ coarse[members].T
            np.fill_diagonal(similar, 0)
            rows = np.flatnonzero(similar.max(axis=1) > MIN_COARSE_CORRELATION)
            best = similar[rows].argsort()[:, -PARTNERS:]
            values = similar[rows[:, None], best]
            at, column = np.nonzero(values > MIN_COARSE_CORRELATION)
            found.append((members[rows[at]], members[best[at, column]], values[at, column]))
    own, other, values = map(np.concatenate, zip(*found, strict=True))
    _, once = np.unique(own * count + other, return_index=True)
    once = once[np.lexsort((-values[once], own[once]))]
    own, other = own[once], other[once]
    kept = np.arange(len(own)) - own.searchsorted(own) < PARTNERS
    keys = np.unique(np.minimum(own, other)[kept] * count + np.maximum(own, other)[kept])
    return np.column_stack(np.divmod(keys, count))


def _aligned_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    still = _fine_edges(first)
    moved = (_fine_edges(second, *shift) for shift in product((-1, 0, 1), repeat=2))
    return np.min([_distances(still, each) for each in moved], axis=0)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return 1 - np.vecdot(first, second)


def _fine_edges(thumbnails: np.ndarray, down: int = 0, right: int = 0) -> np.ndarray:
    end = THUMBNAIL_SIDE - 1
    return _edges(_pooled(thumbnails[:, 1 + down : end + down, 1 + right : end + right], 2))


def _pooled(images: np.ndarray, side: int) -> np.ndarray:
    rows = reduce(np.add, (images[:, at::side].astype(np.float32) for at in range(side)))
    return reduce(np.add, (rows[:, :, at::side] for at in range(side))) / np.float32(side**2)


def _edges(images: np.ndarray) -> np.ndarray:
    """As vectors of unit length. Strong edges are damped, so that a faint texture counts too."""
    size = images.shape[1] * (images.shape[1] - 1)
    steps = np.hstack([np.diff(images, axis=axis).reshape(-1, size) for axis in (1, 2)])
    sizes = np.abs(steps)
    steps /= sizes + 0.6 * sizes.mean(axis=1, keepdims=True) + 0.5
    steps -= steps.mean(axis=1, keepdims=True)
    return steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-6)


def _in_chunks(items: np.ndarray, compute: Callable[[Indices], np.ndarray]) -> np.ndarray:
    parts = np.array_split(items, len(items) // CHUNK + 1)
    return np.concatenate([compute(part) for part in parts])
