import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import trial_rows
from sklearn.linear_model import Ridge

import hesm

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
