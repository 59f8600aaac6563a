"""Ray binds routable addresses whatever it is told, so it gets a network namespace of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

# With its own process numbers too, so that every process of Ray's ends with the test.
APART = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True).returncode,
    reason="no network namespaces",
)


def apart(*arguments):
    with tempfile.TemporaryDirectory() as short:  # Ray's sockets need a short path
        environment = os.environ | {"RAY_TMPDIR": short, "HOME": short}
        environment |= {
            "RAY_USAGE_STATS_ENABLED": "0",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        command = [*APART, sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)


@pytest.mark.slow
def test_a_dead_nodes_trial_runs_again_elsewhere_and_counts_once():
    done = apart(Path(__file__).with_name("two_nodes.py"))
    assert done.returncode == 0, done.stderr
    seen = json.loads(Path("seen.json").read_text())
    on_ray, local, images, parts = seen["rows"]
    assert on_ray == local
    assert {row["status"] for row in on_ray + images + parts} == {"ok"}
    doomed = [call.split()[1] for call in seen["calls"] if call.startswith("second")]
    assert len(doomed) == 2
    assert f"head {doomed[-1]}" in seen["calls"]


@pytest.mark.slow
def test_a_wrong_address_is_a_clear_error():
    done = apart("-m", "hesm", "run", "--table=nb201:cifar10", "--ray=127.0.0.1:1", "--out=a")
    assert done.returncode == 2
    assert "No Ray cluster answers at 127.0.0.1:1" in done.stderr
    assert not Path("a").exists()
