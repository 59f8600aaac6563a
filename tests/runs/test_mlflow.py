"""Against real MLflow, on SQLite."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from threading import Event

import mlflow
import numpy as np
import pytest
from helpers import DARTS_V2, QUICK, QUICK_OPTIONS, stopped
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import hesm
from hesm.runs.result import surrogate_tau
from hesm.views.mlflow import tracker
from hesm.views.mlflow.client import Address, without_credentials

TRACKED = QUICK | {"tracking": True}


@pytest.mark.slow
def test_the_three_evaluators_stand_side_by_side(photos):
    names = ["hierarchical", "precise", "surrogate"]
    options = QUICK_OPTIONS | {"evaluator.initial": 2, "evaluator.candidates": 5}
    results = [hesm.search(photos, evaluator=x, **TRACKED | {"options": options}) for x in names]
    client = mlflow.MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    runs = [client.get_run(each.mlflow["run_id"]) for each in results]
    assert len({run.info.experiment_id for run in runs}) == 1
    for name, result, run in zip(names, results, runs, strict=True):
        label = name if name == "precise" else f"gp-{name}"
        assert (run.info.run_name, run.info.status) == (f"{label}-seed0-{photos.name}", "FINISHED")
        assert (run.data.params["evaluator"], run.data.params["surrogate.points"]) == (name, "800")
        assert run.data.metrics["best_score"] == result.best.score
        assert asdict(result.savings).items() <= run.data.metrics.items()
        assert len(client.get_metric_history(run.info.run_id, "trial/score")) == result.measured
        generations = client.get_metric_history(run.info.run_id, "generation/best_score")
        assert len(generations) == result.savings.T + 1
        files = {each.path for each in client.list_artifacts(run.info.run_id)}
        assert {"config.toml", "journal.jsonl", "result.json", "trials.csv"} <= files


def test_retraining_logs_curves_and_a_model_that_pyfunc_loads(photos, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('other.db').resolve()}")
    result = hesm.train(DARTS_V2, data=photos, cells=3, channels=4, epochs=15, batch_size=8)
    run_id = result.mlflow["run_id"]
    assert not Path("mlflow.db").exists()
    curve = mlflow.MlflowClient().get_metric_history(run_id, "training/train_loss")
    assert curve[-1].value < curve[0].value
    images = np.stack([Image.open(photos / name / "0.png") for name in ("red", "blue", "green")])
    logits = mlflow.pyfunc.load_model(f"runs:/{run_id}/model").predict(images)["logits"]
    assert logits.argmax(axis=1).tolist() == [2, 0, 1]


def test_a_dead_server_costs_only_the_tracking_and_its_password_stays_secret(
    photos, monkeypatch, capfd
):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@{address}")
        result = hesm.search(photos, **TRACKED | {"progress": True})
    assert (result.status, result.mlflow) == ("finished", None)
    assert f"MLflow at http://{address} failed" in result.notes[0]
    assert "hunter2" not in "".join(capfd.readouterr())
    assert not any(b"hunter2" in each.read_bytes() for each in Path(result.folder).glob("*.*"))


def test_telemetry_is_off_before_mlflow_is_imported():
    program = (
        "import sys, os\n"
        "class Watch:\n"
        "    def find_spec(self, name, *rest):\n"
        "        if name == 'mlflow':\n"
        "            print(os.environ.get('MLFLOW_DISABLE_TELEMETRY'), flush=True)\n"
        "            os._exit(0)\n"
        "sys.meta_path.insert(0, Watch())\n"
        "import hesm\n"
        "hesm.search(choices={'x': [1]}, objective=len)\n"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW")}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert done.stdout == b"true\n"


def test_the_surrogates_tau_counts_only_what_it_predicted_beforehand():
    pairs = [(None, 0.9), (0.1, 0.2), (0.2, 0.4), (0.3, 0.3), (0.4, None)]
    events = [{"predicted": predicted, "score": score} for predicted, score in pairs]
    assert surrogate_tau(events) == pytest.approx(1 / 3)
    assert surrogate_tau(events[:3]) is None


def only_run():
    client = mlflow.MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")
    (run,) = client.search_runs([client.get_experiment_by_name("hesm").experiment_id])
    return run.info.run_id, run.info.status, run.data.metrics["measured"]


def test_a_run_that_is_resumed_while_mlflow_still_creates_it_is_there_once(monkeypatch):
    create, has_begun, has_ended = mlflow.MlflowClient.create_run, Event(), Event()

    def slowly(*arguments):
        if has_begun.is_set():
            return create(*arguments)
        has_begun.set()
        time.sleep(1)
        run = create(*arguments)
        has_ended.set()
        return run

    def objective(mapping):
        assert has_begun.wait(60)
        return mapping["x"]

    monkeypatch.setattr(mlflow.MlflowClient, "create_run", slowly)
    with monkeypatch.context() as impatient, stopped(lambda event: event.get("trial") == 1):
        impatient.setattr(tracker, "SENDING_SECONDS", 0.01)
        hesm.search(choices={"x": range(9)}, objective=objective, trials=4, out="a")
    result = hesm.resume("a", objective=objective)
    assert has_ended.wait(60)
    assert only_run() == (result.mlflow["run_id"], "FINISHED", 4)


def test_a_run_that_mlflow_creates_too_late_is_deleted(monkeypatch):
    create = mlflow.MlflowClient.create_run
    monkeypatch.setattr(mlflow.MlflowClient, "create_run", lambda *x: create(*x) and create(*x))
    result = hesm.search(choices={"x": range(9)}, objective=lambda each: each["x"], trials=4)
    assert only_run() == (result.mlflow["run_id"], "FINISHED", 4)


def test_a_timed_search_begins_once_a_new_database_is_set_up(photos, monkeypatch):
    order, open_run = [], tracker.MlflowRun.open

    def slow_open(*arguments):
        time.sleep(0.5)
        order.append("opened")
        return open_run(*arguments)

    def search(*arguments):
        order.append("searched")
        raise KeyboardInterrupt

    monkeypatch.setattr(tracker, "OPENING_SECONDS", 120)
    monkeypatch.setattr(tracker.MlflowRun, "open", slow_open)
    monkeypatch.setattr("hesm.runner.images.search", search)
    with pytest.raises(KeyboardInterrupt):
        hesm.search(photos, time="1h", workers=1, **TRACKED)
    assert order == ["opened", "searched"]


def tracked():
    return hesm.search(choices={"x": [1, 2]}, objective=lambda x: x["x"])


secrets = st.lists(st.sampled_from([*"@?/#;:&= %\n", "://", "Z"])).map(lambda x: f"Z{'Z'.join(x)}Z")


@given(
    st.sampled_from(["https://", "postgresql+psycopg://", "HTTP://", ""]),
    st.sampled_from(["{}:{}@host/a", "host/a?token={}&b={}", "me:{}@host:1?token={}", "host#{}{}"]),
    secrets,
    secrets,
)
def test_no_part_of_a_uris_credentials_is_shown(scheme, form, first, second):
    uri = scheme + form.format(first, second)
    address = Address(uri, without_credentials(uri), "hesm")
    assert "Z" not in address.shown + address.explain(ValueError(f"no port {first[:3]!r}"))


@pytest.mark.parametrize("form", ["me:hunter 2@{}", "{}?token=a@hunter2", "me:hunter@2@{}/a"])
def test_nor_does_any_reach_a_file_or_a_stream(form, monkeypatch, capfd):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        address = form.format(f"127.0.0.1:{unused.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{address}")
        folder = tracked().folder
        hesm.report(folder)
    assert "hunter" not in "".join(capfd.readouterr())
    assert not any(b"hunter" in each.read_bytes() for each in Path(folder).glob("*.*"))


def test_a_users_store_is_not_altered_unasked(monkeypatch):
    monkeypatch.setenv(
        "MLFLOW_TRACKING_URI", uri := f"sqlite:///{Path('a@b.db').resolve()}?timeout=9"
    )
    client = mlflow.MlflowClient(uri)
    client.delete_experiment(deleted := client.create_experiment("hesm"))
    run = client.get_run(tracked().mlflow["run_id"])
    assert client.get_experiment(run.info.experiment_id).name == "hesm-2"
    assert client.get_experiment(deleted).lifecycle_stage == "deleted"

    Path("a@b.db").copy("old.db")
    with closing(sqlite3.connect("old.db", autocommit=True)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = 'earlier'")
    before = Path("old.db").read_bytes()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('old.db').resolve()}")
    assert "mlflow db upgrade" in tracked().notes[0] and Path("old.db").read_bytes() == before
