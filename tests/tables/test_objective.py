import json
import math
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import stopped, trial_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import hesm
from hesm.core import Predictor, pacing, replay
from hesm.measurers.fingerprint import fingerprint

CHOICES = {"depth": [2, 4, 8, 16], "op": ["conv", "sep", "pool"], "width": range(1, 21)}


def bowl(x):
    return -abs(math.log2(x["depth"]) - 3) - (x["width"] - 13) ** 2 / 20 + (x["op"] == "sep")


def search(objective=bowl, choices=CHOICES, **arguments):
    return hesm.search(choices=choices, objective=objective, tracking=False, **arguments)


@pytest.mark.parametrize("surrogate", ["gp", "rf", "xgboost", Ridge()])
def test_every_surrogate_finds_the_optimum_of_240_in_50_trials(surrogate):
    result = search(surrogate=surrogate, trials=50)
    assert result.best.architecture == {"depth": 8, "op": "sep", "width": 13}
    assert (result.best.score, result.measured) == (1, 50)


@pytest.mark.parametrize("optimizer", ["roulette", "random", "regularized"])
@pytest.mark.parametrize("evaluator", ["hierarchical", "precise"])
def test_a_search_ends_when_nothing_is_left_and_measures_nothing_twice(optimizer, evaluator):
    calls = []
    choices = {"a": range(5), "b": ["x", "y", "z"], "fixed": [None], "twice": [1, 1, 2]}
    objective = lambda x: calls.append(x) or x["a"]  # noqa: E731
    result = search(objective, choices, optimizer=optimizer, evaluator=evaluator, trials=1000)
    assert result.measured == len(calls) == len({str(each) for each in calls}) == 30


def test_minimize_reports_the_users_own_scores():
    result = search(lambda x: 5 - bowl(x), minimize=True, trials=30)
    rows = trial_rows(result.folder)
    assert result.best.score == min(float(row["score"]) for row in rows) == 4
    assert np.median([float(row["predicted"]) for row in rows if row["predicted"]]) > 3


def test_choices_may_be_any_objects():
    choices = {"f": [math.sin, math.exp], "shape": [(1, 2), None], "x": np.linspace(0, 1, 3)}
    result = search(lambda x: x["f"](x["x"]) + (x["shape"] is None), choices)
    assert result.best.architecture == {"f": math.exp, "shape": None, "x": 1.0}
    saved = json.loads(Path(result.folder, "result.json").read_text())
    assert saved == result.as_json()
    assert json.loads(saved["best"]["architecture"]) == {"f": "exp", "shape": "None", "x": 1.0}


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: math.nan, lambda: None])
def test_failures_cost_their_trial_and_their_kind_is_avoided(failure):
    result = search(lambda x: failure() if x["op"] == "pool" else bowl(x), trials=40)
    assert result.best.score == 1
    assert 0 < result.failed < 40 / 3


def test_if_every_trial_fails_the_run_stops_early_with_the_first_error():
    calls = []

    def broken(x):
        calls.append(x)
        raise KeyError(f"=call {len(calls)}")

    with pytest.raises(hesm.SearchError, match="KeyError: '=call 1'"):
        search(broken, trials=200)
    assert len(calls) == 10


@pytest.mark.parametrize("surrogate", ["gp", "rf", "xgboost"])
def test_constant_scores_and_a_single_first_measurement(surrogate):
    result = search(lambda x: 7, surrogate=surrogate, trials=5, options={"evaluator.initial": 1})
    assert {row["predicted"] for row in trial_rows(result.folder)} == {"", "7.0"}


def test_another_process_repeats_the_trials_and_needs_no_torch():
    program = (
        "import sys, hesm\n"
        "choices = {'a': set('abcdefg'), 'b': range(30)}\n"
        "score = lambda x: ord(x['a']) % 3 - abs(x['b'] - 9)\n"
        "hesm.search(choices=choices, objective=score, out=sys.argv[1], tracking=False)\n"
        "assert 'torch' not in sys.modules"
    )
    for out in "ab":
        subprocess.run([sys.executable, "-c", program, out], check=True)
    assert trial_rows("a") == trial_rows("b")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"choices": None}, "choices must be a dict of lists"),
        ({"objective": None}, "need an `objective`"),
        ({"choices": {"op": "conv"}}, "'op' must be a list"),
        ({"choices": {"op": []}}, "'op' has no values"),
        ({"choices": {"n": range(10**12)}}, "over the limit of 5,000. 'n' has the most"),
        ({"max_params": "1k"}, "'max_params' does not apply"),
        ({"table": "nb201:cifar10"}, "only one source"),
        ({"surrogate": Ridge}, "The surrogate cannot be"),
    ],
)
def test_wrong_input_names_the_cause(arguments, cause):
    with pytest.raises(hesm.InputError, match=cause):
        search(**arguments)
    assert not Path("runs").exists()


@pytest.mark.parametrize("budget", [{"generations": 6}, {"time": "1h"}])
def test_a_search_can_be_extended_with_another_kind_of_budget(budget):
    given = {"choices": {"x": list(range(12))}, "objective": lambda choice: choice["x"]}
    first = hesm.search(**given, trials=3, tracking=False)
    assert hesm.resume(first.folder, objective=given["objective"], **budget).measured > 3


ALIKE = [
    None,
    "None",
    lambda: 1,
    lambda: 2,
    "<lambda>",
    1,
    1.0,
    True,
    "1",
    math.inf,
    "inf",
    (1,),
    "(1,)",
    "None #1",
]


@settings(max_examples=15)
@given(st.permutations(range(len(ALIKE))), st.integers(0, len(ALIKE) - 1))
def test_the_winner_is_the_very_object_that_won(order, winner):
    choices = {"x": [ALIKE[at] for at in order]}
    result = search(lambda x: x["x"] is ALIKE[winner], choices, evaluator="precise", progress=False)
    assert result.best.architecture["x"] is ALIKE[winner] and result.measured == len(ALIKE)


def test_only_the_user_limits_the_time_of_their_function(monkeypatch):
    monkeypatch.setattr(pacing, "MIN_HANG_SECONDS", 0.01)
    monkeypatch.setattr(pacing, "HANG_FACTOR", 1)
    delays = iter([0, 0.2])
    assert search(lambda x: time.sleep(next(delays)) or 1, trials=2).failed == 0


def test_an_objective_that_exits_fails_its_trial():
    result = search(lambda x: x["x"] or sys.exit(3), {"x": [0, 1, 2]})
    assert (result.failed, result.best.score) == (1, 2)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "arguments",
    [{}, {"evaluator": "precise"}, {"surrogate": "rf", "options": {"evaluator.by_rank": False}}],
)
def test_the_largest_scores_are_scores_like_any_other(arguments):
    def score(x):
        return [-1e308, 1e308, 1.5e308, 0][x["width"] % 4]

    result = hesm.search(choices=CHOICES, objective=score, trials=20, **arguments)
    assert (result.best.score, result.failed, result.notes) == (1.5e308, 0, [])
    assert Path(hesm.report(result.folder).page).exists()


def test_what_another_program_prints_stays_out_of_the_json():
    program = (
        "import os, hesm, hesm.cli\n"
        "real = hesm.list_plugins\n"
        "hesm.list_plugins = lambda name: os.system('echo noise') or real(name)\n"
        "hesm.cli.main(['plugins', 'list', '--json'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert json.loads(done.stdout)[0]["name"] and "noise" in done.stderr


def test_a_run_goes_on_only_with_its_own_objective():
    def aimed_at(target):
        return lambda x: -abs(x["width"] - target)

    folder = search(aimed_at(3), trials=3).folder
    for other in (aimed_at(4), lambda x: 0, partial(bowl)):
        with pytest.raises(hesm.InputError, match="same_objective=True"):
            hesm.resume(folder, objective=other, trials=4)
    assert hesm.resume(folder, objective=aimed_at(3), trials=4).measured == 4
    assert hesm.resume(folder, objective=bowl, same_objective=True, trials=5).measured == 5


def test_the_old_result_stands_until_an_extended_run_has_a_new_one():
    path = Path(search(trials=3, out="a").folder, "result.json")
    before = path.read_text()
    with stopped(lambda event: event["event"] == "end"):
        hesm.resume("a", objective=bowl, trials=5)
    assert path.read_text() == before
    hesm.resume("a")
    assert json.loads(path.read_text())["measured"] == 5


def test_a_search_that_was_mostly_fitting_is_not_replayed(monkeypatch):
    with stopped(lambda event: event.get("trial") == 30):
        search(trials=32, out="a")
    before, fits, fit = trial_rows("a"), [], Predictor.fit
    monkeypatch.setattr(replay, "LONGEST_REPLAY", 0)
    monkeypatch.setattr(Predictor, "fit", lambda *x: fits.append(x) or fit(*x))
    assert hesm.resume("a", objective=bowl).measured == 32
    assert len(fits) == 1 and trial_rows("a")[:31] == before


def test_a_journals_damaged_line_is_named_and_a_blank_one_is_harmless():
    path = Path(search(trials=3, out="a").folder, "journal.jsonl")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines) + "\n")
    assert hesm.resume("a").measured == 3
    for damage in ("\0\0\n", "[1]\n", lines[2][:30] + "\n"):
        path.write_text("".join([*lines[:2], damage, *lines[3:]]))
        with pytest.raises(hesm.InputError, match=r"journal\.jsonl is damaged: line 3 "):
            hesm.resume("a")


def test_a_fingerprint_tells_objectives_apart_but_ignores_their_counters():
    def built(source):
        exec(f"from functools import *\n{source}", names := {"__name__": "notebook"})
        return names["f"]

    for source in (
        "N = {}\ndef f(x): return N",
        "def g(): return {}\nf = lambda x: g()",
        "def f(x, *, n={}): return n",
        "f = partial(max, default=dict(n={}))",
        "@cache\ndef f(x): return x[:{}]",
        "class F:\n def __call__(self, x): return {}\nf = F()",
    ):
        first, again, other = (fingerprint(built(source.format(n))) for n in (1, 1, 2))
        assert first == again != other
    counting = built("n = 0\ndef f(x):\n global n\n n += 1")
    before = fingerprint(counting)
    counting(0)
    assert fingerprint(counting) == before


def test_an_exit_from_a_signals_handler_ends_the_run():
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        with pytest.raises(SystemExit):
            search(lambda x: signal.raise_signal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, previous)
