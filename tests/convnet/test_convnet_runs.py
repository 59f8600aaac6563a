import numpy as np
import pytest
from helpers import cli_json, colour_arrays, events_of, stopped, trial_rows
from sklearn.datasets import load_digits

import hesm
from hesm_convnet.architecture import parse_convnet
from hesm_convnet.measuring import forecast_loss

START = "convnet(size=12, stem=1, stages=8x2+16x2, downsampling=max, shortcuts=no, pooling=max)"
OPTIONS = {"space.start": START, "training.batch_size": 8}
OPTIONS |= {"plan.candidate_epochs": 1, "plan.finalist_epochs": 2, "plan.winner_epochs": 6}
QUICK = {"space": "convnet", "trials": 4, "options": OPTIONS, "tracking": False, "progress": False}


@pytest.fixture(scope="module")
def searched(tmp_path_factory, photos):
    return hesm.search(photos, out=tmp_path_factory.mktemp("convnet") / "run", **QUICK)


def test_a_search_begins_at_its_start_and_ships_a_model(searched, photos):
    rows = trial_rows(searched.folder)
    assert rows[0]["architecture"] == START
    assert [x["stage"] for x in rows] == ["candidate"] * 4 + ["finalist"] * 2 + ["winner"]
    assert searched.test_score == 1
    assert cli_json("predict", searched.folder, photos / "red/0.png")[0]["label"] == "red"
    assert hesm.export(searched.folder, format="pt2", output="model.pt2")


@pytest.mark.parametrize("kind", ["measurement", "checkpoint"])
def test_a_killed_search_ends_as_an_unbroken_one(searched, photos, kind):
    with stopped(lambda event: event["event"] == kind):
        hesm.search(photos, out="killed", **QUICK)
    resumed = hesm.resume("killed", progress=False)
    assert trial_rows(resumed.folder) == trial_rows(searched.folder)


def test_training_again_plans_for_its_own_length(searched):
    trained = hesm.train(searched.folder, epochs=30, tracking=False, progress=False)
    options = events_of(trained.folder, "start")[0]["config"]["space"]
    assert options["epochs"] == 30 and trained.test_score == 1
    assert options["sizes"] == [parse_convnet(trained.best.text).size]


def test_no_candidate_is_over_a_limit():
    options = {key: value for key, value in OPTIONS.items() if key != "space.start"}
    result = hesm.search(colour_arrays(), max_params="6k", **QUICK | {"options": options})
    counts = [x["costs"]["params"] for x in events_of(result.folder, "measurement")]
    assert len(counts) > 4 and max(counts) <= 6000


def test_of_two_networks_that_learn_alike_the_quicker_or_the_larger_is_forecast_to_win():
    usual = forecast_loss(1.0, longer=50, params=100_000)
    assert forecast_loss(1.0, longer=100, params=100_000) < usual
    assert forecast_loss(1.0, longer=50, params=200_000) < usual


def augmentation(images, labels):
    options = OPTIONS | {"plan.finalist_epochs": 0, "plan.winner_epochs": 0}
    result = hesm.search((images, labels), **QUICK | {"trials": 1, "options": options})
    recipe = events_of(result.folder, "start")[0]["config"]["training"]
    return [name for name in ("flip", "flip_vertically", "quarter_turns") if recipe[name]]


def test_digits_are_not_mirrored():
    digits = load_digits()
    assert augmentation((15 * digits.images).astype(np.uint8), digits.target) == []


def test_only_the_flip_that_keeps_the_classes_apart_is_used():
    images, labels = np.random.default_rng(0).integers(60, size=(90, 12, 12)), np.arange(90) % 2
    images[labels == 0, :4] += 190
    images[labels == 1, -4:] += 190
    assert augmentation(images.astype(np.uint8), labels) == ["flip"]
