"""A search of 100 photos and of 50,000, through the CLI and the Python API: seconds and memory.

The sets are random crops of the photos in PHOTOS, which has a folder for each class. Crops of one
photo fall in all the splits, so accuracy means nothing here, and is not shown.
"""

import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from common import verdict, watch_memory
from PIL import Image

TIMES = {100: None, 50_000: "3m"}  # the number of photos, and `--time`
MAX_BYTES, SIZE = 4e9, (400, 300)


def write_crops(photos, count, folder):
    paths = sorted(photos.glob("*/*"))

    def write(number):
        rng = random.Random(number)
        path, share = rng.choice(paths), rng.uniform(0.6, 0.95)
        image = Image.open(path).convert("RGB")
        left, top = (rng.uniform(0, 1 - share) * side for side in image.size)
        box = left, top, left + share * image.width, top + share * image.height
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        image.resize(SIZE, Image.BILINEAR, box).save(folder / path.parent.name / f"{number}.jpg")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(count)))


@click.command(help=__doc__)
@click.argument("photos", type=click.Path(resolve_path=True, path_type=Path))
def main(photos):
    peaks = []
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        for count, limit in TIMES.items():
            write_crops(photos, count, data := Path(str(count)))
            flags = [f"--data={data}", *[f"--time={limit}"] * bool(limit)]
            commands = {
                "CLI": ["-m", "hesm", "run", *flags],
                "API": ["-c", f"import hesm; hesm.search('{data}', time={limit!r})"],
            }
            for name, command in commands.items():
                os.environ["HESM_CACHE"] = f"cache-{count}-{name}"  # so that each decodes the files
                began = time.monotonic()
                peaks.append(max(watch_memory(command)))
                seconds = time.monotonic() - began
                print(f"{count:,} photos, {name}: {seconds:.0f} s, {peaks[-1] / 1e9:.1f} GB")
    sys.exit(not verdict(f"memory stays under {MAX_BYTES / 1e9:.0f} GB", max(peaks) < MAX_BYTES))


if __name__ == "__main__":
    main()
