"""Downloads, by the hub's real client from a stand-in for the hub."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import colour_arrays, events_of

import hesm
from hesm.runner.run import Run

NAME = "test_efficientnet.r160_in1k"


@pytest.fixture
def server(backbones):
    content = Path(backbones[0], "model.safetensors").read_bytes()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.server.requests.append((self.path, str(self.headers)))
            self.send_response(200)
            self.send_header("Content-Length", len(content))
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content[: self.server.sends])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.requests, hub.sends = [], len(content)
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        yield hub
        hub.shutdown()


def run_against(server, photos, out):
    environment = {key: x for key, x in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": "secret"}
    environment |= {"HF_HOME": os.path.abspath("hub"), "NO_PROXY": "127.0.0.1"}  # noqa: PTH100
    environment |= {"HF_HUB_ETAG_TIMEOUT": "1500000000"}  # as some proxies have it
    flags = [f"--data={photos}", f"--backbone={NAME}", "--trials=1", "--set=space.sizes=32"]
    flags += ["--set=plan.finalist_epochs=0", "--set=plan.winner_epochs=0", "--no-tracking"]
    command = [sys.executable, "-m", "hesm", "run", *flags, f"--out={out}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_weights_are_fetched_once_and_whole_and_nothing_else_is_sent(server, photos):
    server.sends, whole = 1000, server.sends
    cut_off = run_against(server, photos, "a")
    assert cut_off.returncode == 2 and "did not send them" in cut_off.stderr
    assert not list(Path("hub").glob("**/*.safetensors"))

    server.sends = whole
    first = run_against(server, photos, "a")
    assert first.returncode == 0, first.stderr
    assert f"Downloading {NAME} (1 MB) from the Hugging Face hub" in first.stderr
    assert {path for path, _ in server.requests} == {f"/timm/{NAME}/resolve/main/model.safetensors"}
    assert not any("secret" in headers for _, headers in server.requests)

    server.requests.clear()
    assert run_against(server, photos, "b").returncode == 0
    assert not server.requests


def test_with_no_hub_and_no_cache_the_search_is_from_scratch():
    epochs = {f"plan.{stage}_epochs": 0 for stage in ("finalist", "winner")}
    options = epochs | {"network.height": 4, "training.batch_size": 4}
    result = hesm.search(colour_arrays(), trials=1, options=options, tracking=False)
    assert "did not send them" in result.notes[0] and "from scratch" in result.notes[0]
    assert events_of(result.folder, "start")[0]["config"]["space"]["name"] == "convnet"


def test_a_download_takes_none_of_the_runs_time(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    run = Run(None, tracking=False, progress=False)
    now[0] += 2
    with run.downloading("Downloading"):
        now[0] += 60
    assert run.elapsed == 2
