"""Searches on a Ray cluster of two nodes, one of which dies. Run it in a network namespace."""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from helpers import QUICK, colour_arrays, trial_rows, write_backbone

import hesm

RAY = Path(sys.executable).with_name("ray")
ADDRESS = "127.0.0.1:6379"
SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41


def start_node(name, *flags):
    command = [RAY, "start", "--block", "--num-cpus=1", *flags]
    command.append("--object-store-memory=100000000")
    with Path(f"{name}.log").open("w") as log:
        environment = os.environ | {"NODE": name, "PYTHONUNBUFFERED": "1"}
        node = subprocess.Popen(
            command, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    while "Ray runtime started" not in Path(f"{name}.log").read_text():
        assert node.poll() is None, Path(f"{name}.log").read_text()
        time.sleep(0.1)
    return node


def main():
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
    here = Path.cwd()
    subprocess.run([RAY, "get-auth-token", "--generate"], check=True, capture_output=True)
    start_node("head", "--head", "--port=6379", "--include-dashboard=false")
    second = start_node("second", f"--address={ADDRESS}").pid

    def objective(mapping):
        node = os.environ.get("NODE")
        with (here / "calls").open("a") as file:
            file.write(f"{node} {mapping['x']}\n")
        if node == "second" and (here / "calls").read_text().count("second") == 2:
            os.killpg(second, signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.3 if node else 0)
        return -abs(mapping["x"] - 20)

    images = hesm.search(colour_arrays(), ray=ADDRESS, **QUICK)
    parts = hesm.search(
        colour_arrays(),
        backbone=write_backbone(here / "conv", "test_efficientnet"),
        ray=ADDRESS,
        **QUICK | {"space": "pretrained", "options": {"plan.winner_epochs": 1}},
    )
    arguments = {
        "choices": {"x": range(60)},
        "objective": objective,
        "trials": 16,
        "tracking": False,
    }
    on_ray = hesm.search(ray=ADDRESS, **arguments)
    calls = (here / "calls").read_text().splitlines()
    local = hesm.search(workers=2, **arguments)
    rows = [trial_rows(each.folder) for each in (on_ray, local, images, parts)]
    Path("seen.json").write_text(json.dumps({"calls": calls, "rows": rows}))


if __name__ == "__main__":
    main()
