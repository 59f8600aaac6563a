"""Whether runs under --time end on time, say truly how long they will take, and train their winner.

DATA holds the folders `tiles` and `flowers`. Every run is tracked in a new MLflow database, and its
time is that of the whole command.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from common import verdict

from hesm.core.journal import read_journal, select

TOLERANCE = 0.1
CASES = {  # the data, the seconds, the cores, and any other flags
    "tiles": ("tiles", 120, 2, ["--max-latency=2ms"]),
    "minute": ("flowers", 60, 2, []),
    "one-core": ("flowers", 300, 1, []),
}


def run(data, seconds, cores, flags):
    """The wall time, the ends that the progress lines promised, the result and the trials."""
    command = [sys.executable, "-m", "hesm", "run", f"--data={data}", f"--time={seconds}s", *flags]
    with tempfile.TemporaryDirectory() as home:
        began, promised = time.monotonic(), []
        with subprocess.Popen(
            [*command, "--out=run"],
            cwd=home,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, range(cores)),
        ) as process:
            for line in process.stderr:
                if left := re.search(r"([\d.]+) (s|min) left", line):
                    seconds_left = float(left[1]) * (60 if left[2] == "min" else 1)
                    promised.append(time.monotonic() - began + seconds_left)
        wall, folder = time.monotonic() - began, Path(home, "run")
        trials = select(read_journal(folder / "journal.jsonl"), "measurement")
        return wall, promised, json.loads((folder / "result.json").read_text()), trials


@click.command(help=__doc__)
@click.argument("data", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--case", "names", type=click.Choice(CASES), multiple=True, default=list(CASES))
@click.option("--seed", default=0)
@click.option("--space", default="darts")
def main(data, names, seed, space):
    results = []
    for name in names:
        source, seconds, cores, flags = CASES[name]
        flags = [*flags, f"--seed={seed}", f"--space={space}"]
        wall, promised, result, trials = run(data / source, seconds, cores, flags)
        steps = list({x["level"]: x["metrics"]["steps"] for x in trials if x["metrics"]}.values())
        picked = sum(each["predicted"] is not None for each in trials)
        error = max(abs(end - wall) for end in promised)
        print(f"{name}: {result['measured']} candidates, {picked} of them the surrogate's picks;")
        print(f"  {result['test_score']:.1%} on the test split; notes: {result['notes']}")
        results += [
            verdict(f"{wall:.0f} s for {seconds}", abs(wall - seconds) <= TOLERANCE * seconds),
            verdict(f"the time left was off by {error:.0f} s", error <= TOLERANCE * seconds),
            verdict(f"the stages' steps grow: {steps}", steps == sorted(steps)),
        ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
