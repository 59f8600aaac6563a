"""Runs under --time. How punctual they are is measured in benchmarks/deadlines.py."""

import time

import pytest
import torch
from helpers import colour_arrays, events_of, trial_rows
from torch import nn

import hesm
from hesm.runner import session, timing
from hesm.views import terminal

STAGES = ("candidate", "finalist", "winner")


def linear(choice, classes):
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(choice["width"]), nn.LazyLinear(classes))


def search(**arguments):
    given = {"choices": {"width": range(2, 400)}, "model": linear, "tracking": False}
    return hesm.search(colour_arrays(20), **given | arguments)


@pytest.mark.slow
def test_a_time_budget_alone_ends_the_run_with_every_phase_done(photos):
    result = hesm.search(photos, space="nb201", time="3s", tracking=False)
    assert trial_rows(result.folder)[-1]["stage"] == "winner"
    assert int(trial_rows(result.folder)[-1]["steps"]) >= 100


def test_a_time_that_is_already_over_still_leaves_a_trained_model_and_says_so():
    result = search(time="1ms")
    assert (result.measured, result.test_score) == (1, 1)
    assert int(trial_rows(result.folder)[-1]["steps"]) == 100
    assert "--time 1 ms is too short" in result.notes[0]


def test_a_time_that_would_be_overrun_by_minutes_is_refused_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(timing, "timed_step_seconds", lambda *arguments: 3.0)
    with pytest.raises(hesm.InputError, match=r"--time 2.0 min is too short.*about 6.\d min"):
        search(time="2m")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_finalists_train_longer_than_candidates_and_the_winner_longest():
    rows = trial_rows(search(time="10s").folder)
    steps = {stage: [int(x["steps"]) for x in rows if x["stage"] == stage] for stage in STAGES}
    assert min(steps["winner"]) > min(steps["finalist"]) >= max(steps["candidate"])
    assert any(row["predicted"] for row in rows)


@pytest.mark.parametrize("warm_start", [True, False])
def test_a_finalist_goes_on_from_its_weights_as_a_candidate(warm_start):
    first_weights = []

    class Watched(nn.Linear):
        def forward(self, images):
            if self.training and not hasattr(self, "seen"):
                self.seen = first_weights.append(self.bias.abs().max().item())
            return super().forward(images.flatten(1))

    def build(choice, classes):
        network = Watched(12 * 12 * 3, classes)
        torch.nn.init.zeros_(network.bias)
        return network

    epochs = {f"plan.{stage}_epochs": 2 for stage in STAGES}
    search(model=build, trials=1, options=epochs | {"plan.warm_start": warm_start})
    assert [each > 0 for each in first_weights] == [False, warm_start, True]


@pytest.mark.slow
def test_a_resumed_run_keeps_the_speeds_that_it_was_planned_with(monkeypatch):
    result = search(time="4s")
    monkeypatch.setattr(timing, "timed_step_seconds", lambda *arguments: 1e6)
    longer = hesm.resume(
        result.folder, data=colour_arrays(20), model=linear, time=result.seconds + 4
    )
    assert longer.measured > result.measured
    assert len(events_of(longer.folder, "rebase")) == 1


@pytest.mark.slow
def test_seeds_compare_as_one_method_though_the_clock_planned_them_differently(monkeypatch):
    folders = []
    for seed, step_seconds in enumerate([1e-3, 2e-3]):
        monkeypatch.setattr(timing, "timed_step_seconds", lambda *_, x=step_seconds: x)
        folders.append(search(time="5s", trials=2, seed=seed).folder)
    first, second = (events_of(each, "start")[0]["config"]["plan"] for each in folders)
    assert first != second
    assert [row.seeds for row in hesm.compare(folders).rows] == [[0, 1]]


def test_the_time_left_counts_down_between_events(monkeypatch):
    monkeypatch.setattr(terminal.time, "monotonic", lambda: 1000)
    countdown = terminal.Countdown(60, is_exact=True)
    monkeypatch.setattr(terminal.time, "monotonic", lambda: 1045)
    assert str(countdown) == "15 s left"


def test_loading_that_cannot_fit_the_time_is_refused_at_the_start(monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(session.time, "monotonic", lambda: now[0])
    on_progress = session._watch_loading(now[0] + 60, show=lambda done, total: None)
    on_progress(1000, 100_000)
    now[0] += 3
    with pytest.raises(hesm.InputError, match="100,000 images takes about 297 s"):
        on_progress(2000, 100_000)
