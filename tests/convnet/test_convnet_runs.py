import numpy as np
import pytest
from helpers import cli_json, colour_arrays, events_of, stopped, trial_rows
from sklearn.datasets import load_digits

import hesm
from hesm_convnet import planning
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


def test_the_forecast_is_from_a_candidates_training_loss_and_a_finalists_validation_loss(searched):
    trials = events_of(searched.folder, "measurement")
    candidate, finalist = (x["metrics"] for x in trials[:-1] if x["architecture"] == START)
    assert candidate["ranking_loss"] == pytest.approx(candidate["train_loss"] / 6**0.1, rel=0.02)
    assert finalist["ranking_loss"] == pytest.approx(finalist["loss"] / 2**0.1, rel=0.02)


def test_of_networks_that_start_alike_the_one_that_suits_the_time_is_forecast_to_win():
    forecasts = {size: forecast_loss(1.0, 50, size, 1 / size) for size in (0.1, 0.5, 1, 2, 10)}
    assert min(forecasts, key=forecasts.get) == 1
    assert forecast_loss(1.0, 50, larger=1, quicker=2) < forecasts[1]


def test_a_run_without_a_plan_repeats_and_fills_its_nominal_time(monkeypatch):
    monkeypatch.setattr("hesm.runner.timing.MIN_SECONDS", 2)
    settings = QUICK | {"trials": 3, "options": {}, "max_params": "6k"}
    first, second = (hesm.search(colour_arrays(), **settings) for _ in range(2))
    assert trial_rows(first.folder) == trial_rows(second.folder)
    assert events_of(first.folder, "measurement")[-1]["metrics"]["steps"] >= 100
    assert first.test_score == 1


@pytest.mark.slow
def test_the_clock_cuts_a_candidate_short_and_more_time_trains_the_winner_on(photos):
    options = {"space.start": START, "plan.candidate_epochs": 1e6}
    result = hesm.search(photos, time="8s", **QUICK | {"options": options})
    longer = hesm.resume(result.folder, time=f"{result.seconds + 5:.0f}s", progress=False)
    stages = [each["stage"] for each in trial_rows(longer.folder)]
    assert stages.count("winner") == 2 and longer.test_score == 1


def test_a_time_that_cannot_train_the_network_is_refused(photos, monkeypatch):
    monkeypatch.setattr(planning, "timed_step_seconds", lambda *_: 5.0)
    with pytest.raises(hesm.InputError, match="too short"):
        hesm.train(START, data=photos, space="convnet", time="1m", tracking=False)


def test_a_setting_that_would_be_ignored_is_refused(photos):
    with pytest.raises(hesm.InputError, match=r"plan\.patience has no effect"):
        hesm.search(photos, **QUICK | {"options": {"plan.patience": 3}})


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
