"""Against a real `mlflow server` on loopback, which stops, hangs and comes back."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import mlflow
import pytest
from helpers import stopped

import hesm
from hesm.views.mlflow import tracker


class Server:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "ui", "--host=127.0.0.1", "--workers=1"]
        self.process = subprocess.Popen(
            [*command, f"--port={self.port}", "--backend-store-uri=sqlite:///server.db"],
            env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        while self.process.poll() is None:
            try:
                return urllib.request.urlopen(f"{self.uri}/health").close()
            except OSError:
                time.sleep(0.1)
        raise RuntimeError("the server did not start")

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def steps(self, result):
        history = mlflow.MlflowClient(self.uri).get_metric_history
        return [each.step for each in history(result.mlflow["run_id"], "trial/score")]


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{server.port}")
    monkeypatch.setattr(tracker, "INTERVAL", 0.05)
    server.start()
    yield server
    server.signal(signal.SIGKILL)


@pytest.mark.slow
def test_all_that_the_server_missed_arrives_once(server, capfd):
    calls = []

    def restarting(mapping):
        calls.append(mapping)
        time.sleep(0.1)
        if len(calls) == 4:
            server.signal(signal.SIGKILL)
        if len(calls) == 8:
            server.start()
        return mapping["x"]

    choices = {"x": range(50)}
    with stopped(lambda event: event.get("trial") == 9):
        hesm.search(choices=choices, objective=restarting, trials=12, out="a")
    result = hesm.resume("a", objective=restarting)
    assert (server.steps(result), result.notes) == ([*range(12)], [])

    # Hung for the whole of an extension, which ends all the same.
    server.signal(signal.SIGSTOP)
    result = hesm.resume("a", objective=restarting, trials=15)
    assert "`hesm resume` on it sends what is missing" in result.notes[0]
    server.signal(signal.SIGCONT)
    result = hesm.resume("a")
    assert server.steps(result) == [*range(15)]

    client = mlflow.MlflowClient(server.uri)
    (run,) = client.search_runs([client.get_experiment_by_name("hesm").experiment_id])
    assert (run.info.status, run.data.metrics["measured"]) == ("FINISHED", 15)
    assert run.data.tags["trials"] == "15"
    assert "hunter2" not in "".join(capfd.readouterr())
    assert not any(b"hunter2" in each.read_bytes() for each in Path("a").iterdir())
