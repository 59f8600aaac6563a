"""Small inputs that the tests build, and ways to run hesm on them."""

import csv
import json
import os
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from hesm.cli import main
from hesm.core.journal import Journal, read_journal, select
from hesm.data import find, load
from hesm.nn import Context, Recipe
from hesm.training import BatchLoader, Device, Task

COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "red": (200, 40, 40)}
QUICK_OPTIONS = {
    "network.channels": 4,
    "training.batch_size": 8,
    "plan.supernet_epochs": 1,
    "plan.candidate_epochs": 0.5,
    "plan.semifinalist_epochs": 0,
    "plan.finalists": 2,
    "plan.finalist_epochs": 1,
    "plan.winner_epochs": 1,
}
# nb201's networks have a third as many layers as those of darts.
QUICK = {"space": "nb201", "trials": 4, "options": QUICK_OPTIONS}
QUICK |= {"tracking": False, "progress": False}
QUICK_FLAGS = [
    "--space=nb201",
    "--trials=4",
    *(f"--set={key}={value}" for key, value in QUICK_OPTIONS.items()),
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
DARTS_V2 = (
    "Genotype(normal=[('sep_conv_3x3', 0), ('sep_conv_3x3', 1), ('sep_conv_3x3', 0), "
    "('sep_conv_3x3', 1), ('sep_conv_3x3', 1), ('skip_connect', 0), ('skip_connect', 0), "
    "('dil_conv_3x3', 2)], normal_concat=[2, 3, 4, 5], reduce=[('max_pool_3x3', 0), "
    "('max_pool_3x3', 1), ('skip_connect', 2), ('max_pool_3x3', 1), ('max_pool_3x3', 0), "
    "('skip_connect', 2), ('skip_connect', 2), ('max_pool_3x3', 1)], reduce_concat=[2, 3, 4, 5])"
)


def noisy(colour, rng, size=(12, 12)):
    return (np.array(colour) + rng.integers(-35, 35, (*size, 3))).astype(np.uint8)


def write_classes(root, count=6, size=(12, 12), seed=0, suffix="png", colours=COLOURS):
    rng = np.random.default_rng(seed)
    for name, colour in colours.items():
        (Path(root) / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            Image.fromarray(noisy(colour, rng, size)).save(Path(root, name, f"{number}.{suffix}"))
    return Path(root)


def colour_arrays(count=10, size=(12, 12), seed=0):
    rng = np.random.default_rng(seed)
    images = [noisy(colour, rng, size) for colour in COLOURS.values() for _ in range(count)]
    return np.array(images), np.repeat(range(len(COLOURS)), count)


def write_backbone(folder, architecture):
    """A folder as the model hub has them, with random weights."""
    import timm
    from safetensors.torch import save_file

    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = timm.create_model(architecture)
        for each in model.modules():
            if isinstance(each, torch.nn.BatchNorm2d):
                each.weight.uniform_(0.5, 1.5)
                each.momentum = None
        model(torch.randn(4, *model.pretrained_cfg["input_size"]))  # sets their statistics
    Path(folder).mkdir(parents=True)
    facts = {x: model.pretrained_cfg[x] for x in ("input_size", "mean", "std", "fixed_input_size")}
    config = {"architecture": architecture, "pretrained_cfg": facts | {"license": "cc0-1.0"}}
    Path(folder, "config.json").write_text(json.dumps(config))
    save_file(model.state_dict(), Path(folder, "model.safetensors"))
    return str(folder)


def context_for(space, shape, classes=10, recipe=None, **size):
    """What a space is told of a run on images of this shape, with these `network` options."""
    requested = space.NetworkOptions(**size)
    return space.default_size(Context(classes, shape, recipe or Recipe(), requested))


def supernet_task(space, source, **size):
    loader = BatchLoader(load(find(source)), Device.choose("cpu"))
    context = context_for(space, loader.data.shape, len(loader.data.classes), **size)
    return space.supernet_task(Task(space, context, loader, context.recipe))


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cli_json(*arguments):
    done = cli(*arguments, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def trial_rows(folder, without=("seconds",)):
    with Path(folder, "trials.csv").open(encoding="utf-8", newline="") as file:
        return [{k: v for k, v in row.items() if k not in without} for row in csv.DictReader(file)]


def events_of(folder, kind):
    return select(read_journal(Path(folder, "journal.jsonl")), kind)


class Killed(BaseException):
    pass


@contextmanager
def stopped(is_last):
    """End a run as a kill would: nothing is journalled after the first event that `is_last`."""
    write, dead = Journal.write, []

    def mortal(*arguments, **fields):
        if not dead:
            event = write(*arguments, **fields)
            if not is_last(event):
                return event
            dead.append(event)
        raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Journal, "write", mortal)
        yield


def with_packages(folder, packages):
    """Runs hesm in a new process that finds these plugins, each given as its module's source."""
    for name, source in packages.items():
        (folder / f"{name}.py").write_text(source)
        info = folder / f"{name}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[hesm]\n{name} = {name}\n")
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return lambda *arguments: subprocess.run(
        [sys.executable, "-m", "hesm", *arguments], env=environment, capture_output=True, text=True
    )


def environment_beside_ours(folder):
    """Runs programs in a new virtual environment that sees our packages, and no network."""
    venv.create(folder)
    (packages,) = Path(folder).glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    python = Path(folder, "bin/python").absolute()
    # pip reads this false value as --no-build-isolation.
    environment = os.environ | {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}

    def run(*arguments):
        command = [python, "-m", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
