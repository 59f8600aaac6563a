"""What a new user waits for: `hesm run --help`, and the README's search on the digits."""

import json
import subprocess
import sys
import tempfile
import time

import click
from common import spread, verdict

HELP_TARGET, SECONDS_TARGET, ACCURACY_TARGET = 0.4, 75, 97


def timed(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, capture_output=True, check=True
        )
        return time.perf_counter() - started, done.stdout


@click.command(help=__doc__)
@click.option("--seeds", default=3)
def main(seeds):
    pairs = [
        (timed("-m", "hesm", "run", "--help")[0], timed("-c", "import torch")[0]) for _ in range(5)
    ]
    helps, imports = zip(*pairs, strict=True)
    ratio = sum(helps) / sum(imports)
    command = "-m", "hesm", "run", "--surrogate=rf", "--evaluator=hierarchical", "--json"
    seconds, outputs = zip(*(timed(*command, f"--seed={x}") for x in range(seeds)), strict=True)
    results = [json.loads(each) for each in outputs]
    scores = [100 * each["best"]["score"] for each in results]
    print(f"--help {spread(helps)} s, import torch {spread(imports)} s")
    print(f"test accuracy {spread([100 * each['test_score'] for each in results], 1)}%")
    checks = [
        verdict(f"--help takes {ratio:.2f} of importing torch", ratio < HELP_TARGET),
        verdict(f"a run takes {spread(seconds, 0)} s", max(seconds) <= SECONDS_TARGET),
        verdict(f"validation accuracy {spread(scores, 1)}%", min(scores) >= ACCURACY_TARGET),
    ]
    sys.exit(not all(checks))


if __name__ == "__main__":
    main()
