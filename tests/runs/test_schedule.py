"""From stages, a budget and speeds to the length of each training. No clock is involved."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hesm.measurers.images.plan import PlanOptions, plan_options
from hesm.measurers.images.schedule import MIN_WINNER_STEPS, Resources, Speed, make_schedule
from hesm.nn import Stage
from hesm_darts.space import DartsSpace

EPOCH_STEPS = 100


def schedule(seconds, step=0.04, trials=None, is_deadline=True, stages=DartsSpace.stages, **plan):
    resources = Resources(seconds, is_deadline, trials, math.inf, 2, EPOCH_STEPS)
    speed = Speed(full_step=step, proxy_step=step, slowdown=1.5, overhead=5 * step)
    return make_schedule(stages, plan_options(stages)(**plan), resources, speed, False)


def steps_of(schedule):
    return {x.name: x.epochs and round(x.epochs * EPOCH_STEPS) for x in schedule.stages}


@pytest.mark.parametrize(
    ("time", "trials", "has_semifinal"),
    [(None, 39, False), (None, 40, True), (60, None, False), (3600, None, True)],
)
def test_only_a_long_search_has_a_semifinal(time, trials, has_semifinal):
    steps = steps_of(schedule(time or 900, trials=trials, is_deadline=bool(time)))
    assert ("semifinalist" in steps) == has_semifinal
    assert (steps.get("semifinalist", 0) > 2 * steps["candidate"]) == has_semifinal


@given(st.floats(20, 1e5), st.floats(1e-3, 1))
def test_the_winners_training_is_reserved_first(seconds, step):
    stages = schedule(seconds, step).stages
    assert sum(each.share for each in stages) == pytest.approx(1)
    winners_steps = stages[-1].share * seconds / step
    assert winners_steps >= 0.999 * min(MIN_WINNER_STEPS, 0.99 * seconds / step)
    assert winners_steps >= 0.999 * min(1000, 0.7 * seconds / step)


@given(st.floats(5, 900), st.floats(1e-3, 1), st.integers(1, 200))
def test_without_a_deadline_no_stage_trains_less_than_the_one_before(seconds, step, trials):
    steps = steps_of(schedule(seconds, step, trials, is_deadline=False))
    assert steps["candidate"] <= steps.get("semifinalist", steps["candidate"]) <= steps["finalist"]
    assert steps["winner"] >= 300


def test_a_short_time_shortens_the_trials_and_keeps_their_number():
    short, long = schedule(120), schedule(480)
    assert steps_of(short)["candidate"] < steps_of(long)["candidate"] / 2
    assert 15 <= short.expected_trials <= long.expected_trials


def test_a_spaces_own_stages_are_scheduled_and_can_be_set():
    stages = Stage("probe", 1), Stage("tuning", 1, entrants=4), Stage("polish", 2, entrants=1)
    found = schedule(1000, is_deadline=False, stages=stages, tuning_epochs=3)
    # Each of 20 probes has 12.5 s, less 0.2 s of overhead, for steps of 0.06 s.
    assert steps_of(found) == {"probe": 205, "tuning": 300, "polish": 12_500}
    assert found.settled(stages).items() >= {"tuning_epochs": 3, "finalists": 4}.items()
    assert "tuning_epochs" not in PlanOptions.model_fields
