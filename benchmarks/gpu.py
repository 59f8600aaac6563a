"""Runs the GPU tests and the GPU benchmark, and writes the figures to a file.

hesm need not be installed. It takes torch, numpy, pydantic, pluggy, pillow, platformdirs, joblib,
click, rich, pytest and hypothesis; and NNI if it is there.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parent.parent


@click.command(help=__doc__)
@click.option("--output", type=Path, default="gpu.json")
@click.option("--device", default="cuda", help="With cpu, it tries itself out.")
def main(output, device):
    paths = [ROOT, ROOT / "plugins", os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(x) for x in paths if x)}
    tests = ["-m", "pytest", ROOT / "tests/networks", "-k", f"{device} or host"]
    peer = "nni" if find_spec("nni") else "plain"
    timing = [ROOT / "benchmarks/training.py", "--device", device, "--peer", peer]
    commands = [tests, [*timing, "--output", output]]
    sys.exit(max(subprocess.call([sys.executable, *x], env=environment) != 0 for x in commands))


if __name__ == "__main__":
    main()
