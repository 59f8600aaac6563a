"""Run folders that released versions stored."""

import json
import shutil
from pathlib import Path

import onnxruntime
import pytest
from helpers import cli, cli_json, events_of, stopped, trial_rows
from PIL import Image
from sklearn.datasets import load_digits

import hesm

SAMPLES = Path(__file__).parent / "samples"


def opened(name):
    return shutil.copytree(SAMPLES / name, "a")


def write_digits():
    Path("digits").mkdir()
    for number, image in enumerate(load_digits().images[:10]):
        Image.fromarray((image * 255 / 16).round().astype("uint8")).save(f"digits/{number}.png")
    return "digits"


@pytest.mark.parametrize("name", ["0.1-images", "0.2-finished"])
def test_a_finished_run_gives_its_result_and_its_model(name):
    folder = opened(name)
    stored = json.loads(Path(folder, "result.json").read_text())
    found = cli_json("resume", folder)
    (found["trust"] or {}).pop("behind", None)  # a later field
    assert found.items() >= (stored | {"folder": folder}).items()
    assert hesm.inspect(folder).params == stored["best"]["params"]
    metadata = onnxruntime.InferenceSession(hesm.export(folder, "a.onnx").path).get_modelmeta()
    assert metadata.custom_metadata_map["architecture"] == stored["best"]["architecture"]
    assert hesm.train(folder, epochs=0.1, tracking=False).best.params == stored["best"]["params"]


def test_a_model_predicts_as_it_did():
    expected = json.loads((SAMPLES / "0.2-finished.predictions.json").read_text())
    found = hesm.predict(SAMPLES / "0.2-finished", write_digits())
    assert [[x.label, pytest.approx(x.probability, abs=1e-4)] for x in found] == expected


@pytest.mark.parametrize("name", ["0.2-killed", "0.2-killed-timed", "0.2-killed-training"])
def test_a_killed_run_goes_on_with_all_its_measurements(name):
    folder = opened(name)
    before = trial_rows(folder)
    result = hesm.resume(folder, progress=False)
    assert (result.status, result.failed) == ("finished", 0)
    assert trial_rows(folder)[: len(before)] == before
    assert len(trial_rows(folder)) > len(before)
    assert not events_of(folder, "rebase")  # the search was replayed, not just taken as given
    assert len(hesm.predict(folder, write_digits())) == 10


def test_a_finished_run_can_be_extended():
    folder = opened("0.2-finished")
    before, stored = trial_rows(folder), hesm.resume(folder)
    result = hesm.resume(folder, trials=stored.measured + 2, progress=False)
    assert (result.measured, result.failed) == (stored.measured + 2, 0)
    assert trial_rows(folder)[: len(before)] == before
    assert result.best.score >= stored.best.score


def test_a_runs_config_file_still_starts_a_search():
    with stopped(lambda event: event["event"] == "generation"):
        hesm.search(config=SAMPLES / "0.2-finished/config.toml", out="a", tracking=False)
    first = trial_rows(SAMPLES / "0.2-finished")[0]
    assert trial_rows("a")[0]["architecture"] == first["architecture"]
    assert trial_rows("a")[0]["params"] == first["params"]


def test_the_first_release_kept_no_weights_to_go_on_from():
    done = cli("resume", opened("0.1-images"), "--trials=9")
    assert done.exit_code == 2
    assert "has no folder checkpoints" in done.stderr


def test_the_first_releases_table_run_goes_on():
    before = trial_rows(opened("0.1-table"))
    assert hesm.resume("a").measured == 12
    assert trial_rows("a", without=("seconds", "stage", "ranking_loss"))[: len(before)] == before
