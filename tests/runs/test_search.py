import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, QUICK_OPTIONS, colour_arrays, stopped, trial_rows
from sklearn.ensemble import ExtraTreesRegressor

import hesm
from hesm.core.journal import read_journal, select
from hesm.data import find, load
from hesm.runs.model import open_model


@pytest.mark.slow
def test_the_default_search_reaches_97_percent_on_the_digits():
    """On a fraction of the README's budget; benchmarks/first_run.py has the whole."""
    shorter = {"plan.finalists": 2, "plan.winner_epochs": 6}
    result = hesm.search(surrogate="rf", trials=4, options=shorter, tracking=False)
    assert result.best.score >= 0.97
    assert (result.measured, result.failed) == (4, 0)
    data, model = load(find("digits")), open_model(result.folder).classifier()
    for split, score in ((data.validation, result.best.score), (data.test, result.test_score)):
        guesses = model(torch.tensor(data.images[split])).argmax(dim=1).numpy()
        assert (guesses == data.labels[split]).mean() == pytest.approx(score)


def test_the_run_folder(finished):
    folder = Path(finished.folder)
    assert json.loads((folder / "result.json").read_text()) == finished.as_json()
    rows = trial_rows(folder)
    assert [row["level"] for row in rows] == [*"0000112"]
    assert [bool(row["predicted"]) for row in rows[:4]] == [False, False, True, True]
    assert rows[-1]["architecture"] == finished.best.architecture
    assert (
        float(rows[-1]["score"]) == finished.best.score >= max(float(x["score"]) for x in rows[4:])
    )


def test_the_pareto_front_is_the_candidates_that_no_smaller_one_matches(finished):
    points = [(int(x["params"]), float(x["score"])) for x in trial_rows(finished.folder)[:4]]
    front = [a for a in points if not any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in points)]
    assert [(each.params, each.score) for each in finished.pareto] == sorted(set(front))


@pytest.mark.slow
def test_a_runs_config_file_repeats_it_exactly(finished):
    torch.manual_seed(123)
    config = Path(finished.folder, "config.toml")
    again = hesm.search(config=config, tracking=False)
    assert trial_rows(again.folder) == trial_rows(finished.folder)
    for name in ("model.safetensors", "config.toml"):
        assert Path(again.folder, name).read_bytes() == config.with_name(name).read_bytes()
    with stopped(lambda event: event["event"] == "generation"):
        hesm.search(config=config, seed=1, out="other", tracking=False)
    assert trial_rows("other")[0]["architecture"] != trial_rows(again.folder)[0]["architecture"]


def test_the_test_split_affects_no_choice():
    train, (images, labels) = colour_arrays(20), colour_arrays(seed=1)
    tests = (images, labels), (np.tile(255 - images, (2, 2, 1, 1)), np.tile(labels[::-1], 2))
    first, second = (hesm.search({"train": train, "test": test}, **QUICK) for test in tests)
    assert trial_rows(first.folder) == trial_rows(second.folder)
    weights = {Path(each.folder, "model.safetensors").read_bytes() for each in (first, second)}
    assert len(weights) == 1


def test_a_scikit_learn_regressor_is_a_seeded_surrogate():
    regressor = ExtraTreesRegressor(5)
    first, again = (hesm.search(colour_arrays(), surrogate=regressor, **QUICK) for _ in range(2))
    assert first.predicted > 0
    assert trial_rows(first.folder) == trial_rows(again.folder)
    assert not hasattr(regressor, "estimators_")


@pytest.mark.slow
def test_the_paper_preset_has_the_papers_method(photos):
    smaller = {"network.cells": 3, "network.channels": 2, "training.batch_size": 21}
    shorter = {"plan.supernet_epochs": 2, "plan.finalist_epochs": 1, "evaluator.initial": 2}
    result = hesm.search(
        photos, preset="paper", generations=1, options=smaller | shorter, tracking=False
    )
    config = tomllib.loads(Path(result.folder, "config.toml").read_text())
    assert (config["supernet"]["sampling"], config["training"]["optimizer"]) == ("learned", "sgd")
    assert (result.savings.T, result.savings.N, result.savings.r) == (1, 20, 0.8)
    epochs = [int(row["steps"]) / 2 for row in trial_rows(result.folder) if row["level"] == "0"]
    assert all(4 <= each < 30 for each in epochs)  # until the score stops rising


def test_without_a_supernet_candidates_start_fresh(photos):
    options = QUICK_OPTIONS | {"plan.supernet_epochs": 0}
    result = hesm.search(photos, **QUICK | {"options": options})
    phases = select(read_journal(Path(result.folder, "journal.jsonl")), "phase")
    assert [each["name"] for each in phases] == ["search", "finalist", "winner"]
