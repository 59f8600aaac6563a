"""How much of a timed search goes to anything but training and validation, and its peak memory.

A worker that waits counts as overhead, and so do starting, loading, testing and exporting.
"""

import json
import sys
import time
from pathlib import Path

import click
from common import verdict, watch_memory

from hesm.core.journal import read_journal, select


@click.command(help=__doc__)
@click.argument("source")
@click.option("--time", "allowed", default="10m")
@click.option("--seed", default=21)
@click.option("--out", type=Path, default="runs/overhead")
def main(source, allowed, seed, out):
    began = time.monotonic()
    flags = [
        f"--data={source}",
        "--space=darts",
        f"--time={allowed}",
        f"--seed={seed}",
        f"--out={out}",
    ]
    peak = max(watch_memory(["-m", "hesm", "run", "--max-params=500k", *flags]))
    wall, events = time.monotonic() - began, read_journal(out / "journal.jsonl")
    levels, workers = events[0]["levels"], events[0]["config"]["workers"]
    busy = json.loads((out / "result.json").read_text())["savings"]["supernet_seconds"]
    for each in select(events, "measurement"):
        sharing = 1 if levels[each["level"]] == "winner" else workers
        busy += (each["train_seconds"] + each["validate_seconds"]) / sharing
    results = [
        verdict(f"{1 - busy / wall:.1%} of {wall:.0f} s is overhead", busy > 0.9 * wall),
        verdict(f"all processes together peak at {peak / 1e9:.2f} GB", peak < 3e9),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
