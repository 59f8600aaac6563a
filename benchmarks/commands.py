"""Seconds for each command and Python entry point, on a small and a large input.

SOURCE is the folder of CIFAR-10's files. A command's time includes starting Python; a function's
is taken after the imports. Nothing is tracked.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import click
from common import DARTS_V2

import hesm
from hesm.testing import checks

QUIET = {"tracking": False, "progress": False}
TABLE = "nb201:cifar10"


def cases(source):
    """The name, the command's arguments, and the same as a call."""
    image, images = next(source.glob("test/*/*")), source / "test"
    for size, data, cells, epochs in (("small", "digits", 3, 1), ("large", source, 8, 0.1)):
        given = {"data": data, "cells": cells, "epochs": epochs}
        flags = [f"--{key}={value}" for key, value in given.items()]
        yield (
            f"train, {size}",
            ["train", DARTS_V2, *flags, f"--out={size}", "--no-tracking"],
            lambda given=given: hesm.train(DARTS_V2, **given, **QUIET),
        )
        yield f"resume, {size}", ["resume", size], lambda size=size: hesm.resume(size)
        yield f"inspect, {size}", ["inspect", size], lambda size=size: hesm.inspect(size)
        yield f"report, {size}", ["report", size], lambda size=size: hesm.report(size)
        yield (
            f"export, {size}",
            ["export", size, f"--output={size}.onnx"],
            lambda size=size: hesm.export(size, f"{size}-again.onnx"),
        )
    for count, path in ((1, image), (10_000, images)):
        yield (
            f"predict {count}",
            ["predict", "large", path],
            lambda x=path: hesm.predict("large", x),
        )
    for trials in (20, 300):
        yield (
            f"run, {trials} look-ups",
            ["run", f"--table={TABLE}", f"--trials={trials}", "--no-tracking", f"--out={trials}"],
            lambda trials=trials: hesm.search(table=TABLE, trials=trials, **QUIET),
        )
    yield "report, 300 look-ups", ["report", "300"], lambda: hesm.report("300")
    for count in (2, 100):
        copies = [shutil.copytree("300", f"copy-{count}-{x}") for x in range(count)]
        yield f"compare {count}", ["compare", *copies], lambda x=copies: hesm.compare(x)
    yield "plugins list", ["plugins", "list"], hesm.list_plugins
    yield (
        "plugins new",
        ["plugins", "new", "surrogate", "one"],
        lambda: hesm.new_plugin("surrogate", "two"),
    )
    for name in ("rf", "hesm"):
        yield (
            f"plugins check {name}",
            ["plugins", "check", name],
            lambda name=name: [each() for each in checks(name)],
        )
    for seeds in (2, 16):
        yield (
            f"bench, {seeds} seeds",
            ["bench", f"--seeds={seeds}", "--trials=50", "--no-tracking"],
            lambda seeds=seeds: hesm.benchmark(seeds=seeds, trials=50, **QUIET),
        )


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


@click.command(help=__doc__)
@click.argument("source", type=click.Path(resolve_path=True, path_type=Path))
def main(source):
    import_module("hesm.runner.training")
    print(f"{'':20} {'command':>8} {'Python':>8}")
    with tempfile.TemporaryDirectory() as home, chdir(home):
        for name, arguments, call in cases(source):
            command = [sys.executable, "-m", "hesm", *map(str, arguments)]
            outside = seconds(subprocess.run, command, check=True, capture_output=True)
            print(f"{name:20} {outside:8.2f} {seconds(call):8.2f}", flush=True)


if __name__ == "__main__":
    main()
