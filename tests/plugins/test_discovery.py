"""A third party's packages, found through real entry-point metadata in a new process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import trial_rows

GUIDE = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
KNN = GUIDE.split("```python\n")[1].split("```")[0]
MISSPELT = "import hesm\n@hesm.hookimpl\ndef hesm_regster(register): ..."


@pytest.fixture
def run_with_plugins(tmp_path):
    for name, source in {"broken": "import nothing_here", "knn": KNN, "typo": MISSPELT}.items():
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
    assert (packages["knn"], packages["rf"]) == ("knn", "hesm")
    assert "broken failed to load: No module named 'nothing_here'" in done.stderr
    assert "typo failed to load: unknown hook 'hesm_regster'" in done.stderr


def test_the_docs_surrogate_screens_a_search(run_with_plugins):
    flags = ["--table=nb201:cifar10", "--surrogate=knn", "--set=surrogate.count=1", "--out=a"]
    assert run_with_plugins("run", *flags, "--trials=12", "--no-tracking").returncode == 0
    rows = trial_rows("a")
    # With one neighbour, each prediction is an earlier score.
    scores = [pytest.approx(float(row["score"])) for row in rows]
    assert all(float(row["predicted"]) in scores for row in rows[6:])
