"""What the benchmarks share."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np


def spread(values, digits=2):
    """Mean ± standard deviation, or a lone value."""
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.{digits}f}{deviation}"


def verdict(claim, holds):
    print(f"{'met' if holds else 'MISSED'}: {claim}")
    return holds


class RunLog:
    """The finished runs of a long benchmark, in a file."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / "runs.jsonl"
        self._path.touch()
        rows = map(json.loads, self._path.read_text().splitlines())
        self._done = {(x["method"], x["set"], x["seed"]): x for x in rows}

    def once(self, method, name, seed, run):
        if (key := (method, name, seed)) not in self._done:
            self._done[key] = {"method": method, "set": name, "seed": seed} | run()
            with self._path.open("a") as file:
                print(json.dumps(self._done[key]), file=file)
        return self._done[key]


def _timed(*command, **options):
    began = time.monotonic()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout, time.monotonic() - began


def run_script(python, name, *arguments):
    """One of this folder, whose last line of output is JSON."""
    output, seconds = _timed(python, Path(__file__).with_name(name), *arguments)
    return json.loads(output.splitlines()[-1]) | {"seconds": seconds}


def run_search(flags):
    """With an empty cache of decoded images, and tracked in MLflow, as a first run is."""
    from hesm.core.journal import read_journal, select

    with tempfile.TemporaryDirectory() as home:
        place = {"cwd": home, "env": os.environ | {"HESM_CACHE": home}}
        _, seconds = _timed(sys.executable, "-m", "hesm", "run", *flags, "--out=a", **place)
        events = read_journal(Path(home, "a/journal.jsonl"))
        inspected, _ = _timed(sys.executable, "-m", "hesm", "inspect", "a", "--json", **place)
    end, trials = select(events, "end")[-1], select(events, "measurement")
    truth, guess, count = np.array(end["confusion"]).T
    recalls = np.bincount(truth, count * (truth == guess)) / np.bincount(truth, count)
    return trials[end["winner"]]["costs"] | {
        "accuracy": recalls.mean(),
        "seconds": seconds,
        "latency": json.loads(inspected)["latency"],
        "winner": trials[end["winner"]]["architecture"],
        "measured": sorted({each["architecture"] for each in trials}),
    }


def read_folder(folder, side):
    """Images and labels, from a folder for each class."""
    import torch
    from PIL import Image

    def pixels(path):
        return np.array(Image.open(path).convert("RGB").resize((side, side), Image.BILINEAR))

    paths = sorted(folder.glob("*/*"))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        images = torch.from_numpy(np.array(list(pool.map(pixels, paths)))).permute(0, 3, 1, 2)
    labels = np.unique([each.parent.name for each in paths], return_inverse=True)[1]
    return images, torch.from_numpy(labels)


def watch_memory(arguments):
    """Run Python with these arguments. Each second, the bytes that it and its workers hold."""
    import psutil

    process, sizes = psutil.Popen([sys.executable, *arguments]), []
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(each.memory_full_info().pss for each in family))
        time.sleep(1)
    assert process.returncode == 0
    return sizes


def pick(arguments, out):
    """A search's run and winner. It is stopped when only the winner's training is left."""
    from hesm.core.journal import read_journal
    from hesm.runs.result import result_so_far
    from hesm.runs.stored import JOURNAL_FILE, StoredRun

    def has_picked():
        events = read_journal(out / JOURNAL_FILE) if (out / JOURNAL_FILE).exists() else []
        return any(each.get("name") == "winner" for each in events)

    if not has_picked():
        command = [sys.executable, "-m", "hesm", "run", *arguments, "--no-tracking", f"--out={out}"]
        with subprocess.Popen(command) as process:
            while not has_picked():
                assert process.poll() is None
                time.sleep(1)
            process.terminate()
    run = StoredRun.open(out)
    return run, result_so_far(run).best.text


def cell_task(space, loader, recipe, **size):
    """For building and training networks of cells, with these `network` options."""
    from hesm.nn import Context
    from hesm.training import Task

    data = loader.data
    requested = space.NetworkOptions(height=data.shape.height, width=data.shape.width, **size)
    context = space.default_size(Context(len(data.classes), data.shape, recipe, requested))
    return space.supernet_task(Task(space, context, loader, recipe))


DARTS_V2 = """Genotype(
    normal=[('sep_conv_3x3', 0), ('sep_conv_3x3', 1), ('sep_conv_3x3', 0), ('sep_conv_3x3', 1),
            ('sep_conv_3x3', 1), ('skip_connect', 0), ('skip_connect', 0), ('dil_conv_3x3', 2)],
    reduce=[('max_pool_3x3', 0), ('max_pool_3x3', 1), ('skip_connect', 2), ('max_pool_3x3', 1),
            ('max_pool_3x3', 0), ('skip_connect', 2), ('skip_connect', 2), ('max_pool_3x3', 1)])"""
