"""Whole runs that are stopped, by every means and in every phase."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from helpers import DARTS_V2, QUICK, QUICK_FLAGS, QUICK_OPTIONS, cli, cli_json, stopped, trial_rows

import hesm
from hesm.core.journal import read_journal, select

OFTEN = {"checkpoint_interval": "1us"}
PAPER_LIKE = {"supernet.sampling": "learned", "supernet.write_back": 1, "training.drop_path": 0.1}


def essence(folder):
    events = read_journal(Path(folder, "journal.jsonl"))
    curves = [(x["trial"], x["step"], x["loss"]) for x in select(events, "curve")]
    return trial_rows(folder), curves, Path(folder, "model.safetensors").read_bytes()


def at_curve(trial, step):
    return lambda x: x["event"] == "curve" and (x["trial"], x["step"]) == (trial, step)


MOMENTS = {
    "start": lambda x: x["event"] == "phase",
    "supernet": at_curve(None, 3),
    "candidates": lambda x: x["event"] == "measurement" and x["trial"] == 2,
    "finalists": at_curve(5, 2),
    "winner": at_curve(6, 4),
    "saving": lambda x: x["event"] == "measurement" and x["trial"] == 6,
    "result": lambda x: x["event"] == "end",
}


@pytest.fixture(scope="module")
def paper_like(photos, tmp_path_factory):
    arguments = QUICK | {"options": QUICK_OPTIONS | OFTEN | PAPER_LIKE}
    whole = hesm.search(photos, out=tmp_path_factory.mktemp("whole"), **arguments)
    return arguments, essence(whole.folder)


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_search_goes_on_from_any_phase_even_in_another_folder(photos, paper_like, moment):
    arguments, expected = paper_like
    with stopped(MOMENTS[moment]):
        hesm.search(photos, out="a", **arguments)
    shutil.move("a", "b")
    result = hesm.resume("b", progress=False)
    assert essence("b") == expected
    assert json.loads(Path("b/result.json").read_text()) == result.as_json()


@pytest.mark.parametrize("optimizer", ["muon", "sgd"])
def test_a_training_goes_on_from_its_last_checkpoint(photos, optimizer):
    sizes = {"cells": 3, "channels": 2, "batch_size": 8, "epochs": 2, "tracking": False}
    arguments = {"data": photos, "options": OFTEN | {"training.optimizer": optimizer}, **sizes}
    whole = hesm.train(DARTS_V2, **arguments)
    with stopped(at_curve(0, 7)):
        hesm.train(DARTS_V2, out="a", **arguments)
    assert cli_json("resume", "a")["images_trained"] == whole.images_trained
    assert essence("a") == essence(whole.folder)
    events = read_journal(Path("a/journal.jsonl"))
    assert len(select(events, "checkpoint")) == whole.images_trained / 8  # no step was repeated


def started(*arguments, until):
    """A real process, once its journal holds the text `until`."""
    command = [
        sys.executable,
        "-m",
        "hesm",
        "run",
        "--out=a",
        "--no-tracking",
        *map(str, arguments),
    ]
    # A shell makes its background jobs ignore Ctrl-C, and their children would inherit that.
    obey = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=obey
    )
    journal = Path("a/journal.jsonl")
    while not (journal.exists() and until in journal.read_text()):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signals(name):
    flags = ["--table=nb201:cifar10", "--trials=40"]
    process = started(*flags, until='"trial": 9,')
    process.send_signal(getattr(signal, name))
    _, said = process.communicate()
    if name != "SIGKILL":
        assert process.returncode == 130
        assert said.endswith("Interrupted. To go on: hesm resume a\n")
    assert len(trial_rows("a")) < 40
    assert (
        cli_json("resume", "a")["best"]
        == cli_json("run", *flags, "--no-tracking", "--out=b")["best"]
    )
    assert trial_rows("a") == trial_rows("b")


@pytest.mark.slow
def test_a_kill_takes_the_workers_along_and_loses_only_their_trials(photos):
    flags = [*QUICK_FLAGS, f"--data={photos}", "--workers=2", "--set=supernet.write_back=1"]
    process = started(*flags, until='"measurement"')
    assert "Another process is running a" in cli("resume", "a").output
    process.kill()
    process.communicate(timeout=20)  # ends when every process has let go of standard error
    cli_json("resume", "a")
    cli_json("run", *flags, "--no-tracking", "--out=b")
    assert essence("a") == essence("b")


def test_a_full_disk_stops_the_run_and_loses_nothing():
    arguments = {"table": "nb201:cifar10", "trials": 20, "tracking": False, "progress": False}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(hesm.SearchError, match=r"Cannot write.*hesm resume"):
            hesm.search(out="a", **arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not Path("a/journal.jsonl").read_bytes().endswith(b"\n")
    hesm.resume("a")
    assert trial_rows("a") == trial_rows(hesm.search(**arguments).folder)


def test_a_checkpoint_that_does_not_fit_on_the_disk_fails_no_trial(photos, monkeypatch):
    def full(descriptor):
        if any(Path("a/checkpoints").glob("trial-*")) and '"name": "finalist"' in journal():
            raise OSError(28, "No space left on device")

    def journal():
        return Path("a/journal.jsonl").read_text()

    with monkeypatch.context() as patch, pytest.raises(hesm.SearchError, match="No space left"):
        patch.setattr(os, "fsync", full)
        hesm.search(photos, out="a", **QUICK)
    assert hesm.resume("a").failed == 0
