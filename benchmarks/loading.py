"""Loading FOLDER, which has train/ and test/ above its classes, beside torchvision's ImageFolder.

Every load runs in a new process. Its time leaves out the imports; its memory is the peak of the
main process. The larger set is ten linked copies of the folder.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from common import spread, verdict

SECOND_LOAD_TARGET, COPIES, NOISE = 20, 10, 1.1


def with_hesm(folder, cache):
    os.environ["HESM_CACHE"] = cache
    from hesm.data import find, load

    started = time.perf_counter()
    load(find(folder))
    seconds = time.perf_counter() - started
    status = Path("/proc/self/status").read_text()
    for worker in multiprocessing.active_children():  # they would idle for minutes
        worker.terminate()
    return seconds, int(status.split("VmHWM:")[1].split()[0]) / 1024


def with_image_folder(folder):
    import torch
    from torchvision import datasets, transforms

    started = time.perf_counter()
    parts = [datasets.ImageFolder(folder / x, transforms.PILToTensor()) for x in ("train", "test")]
    loader = torch.utils.data.DataLoader(
        torch.utils.data.ConcatDataset(parts), 512, num_workers=2, multiprocessing_context="fork"
    )
    torch.cat([images for images, _ in loader])
    return time.perf_counter() - started


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def twice(folder):
    with tempfile.TemporaryDirectory() as cache:
        return apart(with_hesm, folder, cache), apart(with_hesm, folder, cache)


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--rounds", default=3)
def main(folder, rounds):
    apart(with_image_folder, folder)  # so that all read from the page cache
    runs = [(apart(with_image_folder, folder), *twice(folder)) for _ in range(rounds)]
    peer = [each[0] for each in runs]
    first, second = ([each[which][0] for each in runs] for which in (1, 2))
    memory = statistics.fmean(each[1][1] for each in runs)
    with tempfile.TemporaryDirectory() as larger:
        for source in folder.resolve().glob("*/*"):
            target = Path(larger, source.parent.name, source.name)
            target.mkdir(parents=True)
            for copy in range(COPIES):
                (target / f"part{copy}").symlink_to(source)
        (large_first, large_memory), (large_second, _) = twice(larger)

    print(f"ImageFolder {spread(peer)} s; hesm {spread(first)} s, then {spread(second, 3)} s")
    print(f"{COPIES}×: {large_first:.1f} s, then {large_second:.2f} s")
    print(f"memory: {memory:.0f} MB, and {large_memory:.0f} MB at {COPIES}×")
    peer, first, second = map(statistics.fmean, (peer, first, second))
    growth = large_first / first, large_second / second, large_memory / memory
    checks = [
        verdict(f"the first load is {peer / first:.2f}× as fast as ImageFolder", first <= peer),
        verdict(
            f"the second is {first / second:.1f}× as fast as the first, and "
            f"{peer / second:.1f}× as ImageFolder",
            first / second >= SECOND_LOAD_TARGET,
        ),
        verdict(
            "first load, second load and memory grow " + ", ".join(f"{x:.1f}×" for x in growth),
            max(growth) <= COPIES * NOISE,
        ),
    ]
    sys.exit(not all(checks))


if __name__ == "__main__":
    main()
