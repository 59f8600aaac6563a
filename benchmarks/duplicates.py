"""Near-duplicates: what is found in real sets, what share of planted ones, and how time grows.

DATA holds `cifar10`, `fashion-mnist`, `flowers`, `solar`, `steel` and `tiles`.
"""

import io
import sys
import time
from hashlib import sha256
from pathlib import Path

import click
import numpy as np
from common import verdict
from PIL import Image

from hesm.data import RULES, PixelRule, Shape, find
from hesm.data.decoding import Decoded, decode
from hesm.data.duplicates import find_shots, thumbnail
from hesm.data.splitting import assign_splits

SETS = ("flowers", "solar", "steel", "tiles", "cifar10", "fashion-mnist")
PLANTED, COUNTS, NOISE = 100, (12_500, 25_000, 50_000, 100_000), 1.5


def saved(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def next_frame(image, shift, rng):
    """Moved by a share of its side, in another exposure and with other noise."""
    angle = rng.uniform(0, 2 * np.pi)
    move = np.round(shift * np.array(image.size) * (np.cos(angle), np.sin(angle))).astype(int)
    pixels = np.roll(np.array(image), move[::-1], (0, 1)) * rng.uniform(0.9, 1.1)
    return saved(Image.fromarray(rng.normal(pixels, 4).clip(0, 255).astype(np.uint8)), 85)


CHANGES = {
    "saved again": lambda image, rng: saved(image, 60),
    "resized": lambda image, rng: saved(image.resize([int(0.6 * x) for x in image.size]), 85),
    "moved 1%": lambda image, rng: next_frame(image, 0.01, rng),
    "moved 3%": lambda image, rng: next_frame(image, 0.03, rng),
}


def shown(catalogue, index):
    return PixelRule().shown(catalogue.store.read(index, RULES))


def shots_of(thumbnails):
    digests = np.frombuffer(b"".join(sha256(x.tobytes()).digest()[:8] for x in thumbnails), "u8")
    return find_shots(thumbnails, digests), digests


def describe(name, catalogue):
    count = len(catalogue.store)
    thumbnails = np.array([thumbnail(shown(catalogue, index)) for index in range(count)])
    shots, digests = shots_of(thumbnails)
    sizes = np.bincount(shots[np.unique(digests, return_index=True)[1]])
    line = (
        f"{name}: {sizes[sizes > 1].sum() / count:.1%} are in a cluster, of at most {sizes.max()}"
    )
    rng = np.random.default_rng(1)
    for change, make in CHANGES.items() if count < 10_000 and name != "digits" else ():
        chosen = rng.choice(count, PLANTED, replace=False)
        planted = [thumbnail(make(shown(catalogue, each), rng)) for each in chosen.tolist()]
        shots, _ = shots_of(np.concatenate([thumbnails, planted]))
        line += f"; {change} {np.mean(shots[chosen] == shots[count:]):.0%}"
    print(line, flush=True)
    return thumbnails


def seconds_to_split(thumbnails):
    """Finding the near-duplicates and drawing the splits, of images that are decoded."""
    catalogue = find((thumbnails, np.arange(len(thumbnails)) % 10))
    facts = decode(
        find((thumbnails[:20], np.arange(20) % 2)), Shape(8, 8, 1), lambda *_: None
    ).facts
    facts, began = np.resize(facts, len(thumbnails)), time.perf_counter()
    facts["shot"], facts["digest"] = shots_of(thumbnails)
    assign_splits(catalogue, Decoded(thumbnails, facts, {}), seed=0)
    return time.perf_counter() - began


@click.command(help=__doc__)
@click.argument("data", type=Path)
def main(data):
    describe("digits", find("digits"))
    everything = np.concatenate([describe(name, find(data / name)) for name in SETS][-2:])
    everything = np.random.default_rng(0).permutation(everything)
    seconds = [min(seconds_to_split(everything[:count]) for _ in range(2)) for count in COUNTS]
    print(", ".join(f"{x:.1f} s for {count:,}" for x, count in zip(seconds, COUNTS, strict=True)))
    growth = seconds[-1] / seconds[0] / (COUNTS[-1] / COUNTS[0])
    sys.exit(not verdict(f"the time for each image grows {growth:.2f}×", growth <= NOISE))


if __name__ == "__main__":
    main()
