"""A third party's packages, found through real entry-point metadata in a new process."""

import json
import os
import subprocess
import sys

import pytest
from helpers import QUICK_FLAGS

MEAN = """
import numpy as np
import hesm

class Mean(hesm.Surrogate):
    def fit(self, inputs, scores, seed):
        pass

    def predict(self, inputs):
        return np.full(len(inputs), 0.125)

@hesm.hookimpl
def hesm_register(register):
    register("surrogate", "mean", "good:Mean")
"""
MISSPELT = "import hesm\n@hesm.hookimpl\ndef hesm_regster(register): ..."


@pytest.fixture
def run_with_plugins(tmp_path):
    for name, source in {"broken": "import nothing_here", "good": MEAN, "typo": MISSPELT}.items():
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[hesm]\n{name} = {name}\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    return lambda *arguments: subprocess.run(
        [sys.executable, "-m", "hesm", *arguments], env=environment, capture_output=True, text=True
    )


def test_broken_plugins_are_named_and_hide_no_other(run_with_plugins):
    done = run_with_plugins("plugins", "list", "--json")
    packages = {each["name"]: each["package"] for each in json.loads(done.stdout)}
    assert (packages["mean"], packages["rf"]) == ("good", "hesm")
    assert "broken failed to load: No module named 'nothing_here'" in done.stderr
    assert "typo failed to load: unknown hook 'hesm_regster'" in done.stderr


def test_a_third_partys_surrogate_screens_a_search(run_with_plugins, photos, tmp_path):
    flags = [f"--data={photos}", "--surrogate=mean", "--out=a", "--no-tracking", "--json"]
    flags.append("--set=evaluator.by_rank=false")
    done = run_with_plugins("run", *flags, *QUICK_FLAGS)
    assert json.loads(done.stdout)["predicted"] > 0
    assert ",ok,0.125," in (tmp_path / "a/trials.csv").read_text()
