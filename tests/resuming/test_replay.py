"""The loop, stopped after each line of its journal in turn."""

import time
from concurrent.futures import Future

import pytest

from hesm.core.journal import Journal, select
from hesm.core.loop import Method, search
from hesm.core.measurer import Measurer, attempt
from hesm.core.records import Budget, Level, Outcome
from hesm_choices.space import Choices
from hesm_evaluators.evaluators import Hierarchical, Precise, SurrogateOnly
from hesm_evolution.baselines import RegularizedEvolution
from hesm_evolution.roulette import Roulette
from hesm_forest.forest import RandomForest

SPACE = Choices(values={name: [*range(6)] for name in "abc"})


class Noisy(Measurer):
    levels = (Level("short"), Level("long"), Level("final", finalists=2), Level("last", 1.0, 1))
    sign = -1

    def __init__(self, seconds=0.0):
        self.calls, self.seconds = [], seconds

    def fits_limits(self, architecture):
        return architecture[0] != 4

    def measure(self, trial, job):
        self.calls.append(trial.number)
        time.sleep(self.seconds)
        if trial.architecture[1] == 0:
            raise ValueError
        return Outcome(sum(trial.architecture) + trial.seed % 7 / 7)


class Wide:
    def __init__(self, measurer, width):
        self.measurer, self.workers, self.width = measurer, width, width

    def submit(self, trial, job):
        future = Future()
        future.set_result(attempt(self.measurer, trial, job))
        return future


METHODS = {
    "hierarchical": lambda: (Roulette(), Hierarchical(candidates=12)),
    "regularized": lambda: (RegularizedEvolution(), Precise(initial=4, candidates=1)),
    "surrogate": lambda: (Roulette(), SurrogateOnly(candidates=8)),
}


def run(name, budget, past=(), width=1, trees=2, seconds=0.0):
    measurer = Noisy(seconds)
    journal = Journal(
        None, past=past, started=time.monotonic() - (past[-1]["elapsed"] if past else 0)
    )
    method = Method(SPACE, *METHODS[name](), RandomForest(trees=trees))
    search(method, measurer, budget, 3, journal, Wide(measurer, width))
    return journal.events, measurer.calls


def essence(events):
    timed = ("elapsed", "surrogate_seconds", "train_seconds")
    return [{key: x for key, x in each.items() if key not in timed} for each in events]


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("width", [1, 3])
def test_from_any_line_it_ends_the_same_and_measures_nothing_twice(name, width):
    budget = Budget(trials=13, generations=9)
    whole, calls = run(name, budget, width=width)
    for length in range(1, len(whole) + 1):
        events, again = run(name, budget, whole[:length], width)
        assert essence(events) == essence(whole)
        assert again == calls[len(select(whole[:length], "measurement")) :]


def test_what_the_clock_decided_is_replayed():
    whole, _ = run("hierarchical", Budget(seconds=0.3), seconds=0.01)
    assert select(whole, "timeout")
    events, calls = run("hierarchical", Budget(seconds=0.3), whole[:-1])
    assert essence(events) == essence(whole)
    assert len(calls) == 1


def test_a_surrogate_that_now_answers_otherwise_loses_no_measurement():
    whole, _ = run("hierarchical", Budget(20))
    past = whole[: whole.index(select(whole, "measurement")[15])]
    events, calls = run("hierarchical", Budget(20), past, trees=3)
    assert events[: len(past)] == past
    assert events[len(past)]["event"] == "rebase"
    assert calls[0] == 15
    first_level = [x["architecture"] for x in select(events, "measurement") if x["level"] == 0]
    assert len(first_level) == len(set(first_level)) == 20
    # What follows a rebase is replayed exactly again.
    assert essence(run("hierarchical", Budget(20), events[:-4], trees=3)[0]) == essence(events)


def test_straying_does_not_reopen_a_search_that_had_ended():
    whole, _ = run("hierarchical", Budget(seconds=0.4), seconds=0.01)
    events, calls = run("hierarchical", Budget(seconds=30), whole[:-1], width=3)
    assert select(events, "rebase")
    assert calls == [whole[-1]["trial"]]
