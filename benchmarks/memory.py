"""Memory over 500 very short trials in one process."""

import sys
import tempfile

import click
import numpy as np
from common import verdict, watch_memory

BRIEF = {
    "plan.supernet_epochs": 0.05,
    "plan.candidate_epochs": 0.003,
    "plan.finalist_epochs": 0.003,
    "plan.winner_epochs": 0,
    "evaluator.candidates": 50,
}
FLAT = 1.1


@click.command(help=__doc__)
@click.argument("source")
@click.option("--trials", default=500)
def main(source, trials):
    with tempfile.TemporaryDirectory() as out:
        flags = [
            f"--data={source}",
            "--space=darts",
            f"--trials={trials}",
            "--workers=1",
            f"--out={out}",
        ]
        flags += [f"--set={key}={value}" for key, value in BRIEF.items()]
        sizes = watch_memory(["-m", "hesm", "run", *flags, "--no-tracking"])
    fifths = [np.median(each) / 1e9 for each in np.array_split(sizes, 5)]
    print("GB in each fifth of the run:", *(f"{each:.2f}" for each in fifths))
    sys.exit(not verdict("the last is within 10% of the second", fifths[-1] < FLAT * fifths[1]))


if __name__ == "__main__":
    main()
