import json
from importlib import import_module

import pytest
from broken import BROKEN
from helpers import cli, cli_json

import hesm
from hesm.core import Request
from hesm.core.registry import KINDS
from hesm.testing import Breach, checks
from hesm_forest.forest import RandomForest

TEMPLATES = [import_module(f"hesm.authoring.templates.{kind}").Example for kind in KINDS]
VARIANTS = [
    *checks("choices", {"values": {"a": [1, 2, 4], "b": ["x", "y"], "c": [True, False]}}),
    *checks("darts", {"free_edges": True}),
    *checks("single-path", {"sampling": "learned", "write_back": 1}, space="darts"),
]


BUNDLED = [each for each in checks("hesm") if each.subject.name != "pretrained"]


@pytest.mark.parametrize("check", [*BUNDLED, *VARIANTS], ids=str)
def test_every_bundled_plugin_keeps_its_contract(check):
    check()


def test_the_pretrained_space_keeps_its_contract_with_backbones_that_need_no_download(backbones):
    options = {"backbones": backbones, "sizes": [32, 48], "prune": True}
    assert [problem for x in checks("pretrained", options) if (problem := x.problem())] == []


@pytest.mark.parametrize("check", [x for each in TEMPLATES for x in checks(each)], ids=str)
def test_every_template_keeps_its_contract(check):
    check()


@pytest.mark.parametrize(("component", "claim", "says"), BROKEN)
def test_a_broken_component_fails_and_is_told_what_to_do(component, claim, says):
    (check,) = (each for each in checks(component) if each.claim == claim)
    with pytest.raises(Breach) as caught:
        check()
    assert says in str(caught.value)
    assert check.rule.__doc__.split("\n")[0] in str(caught.value)


def test_every_rule_has_a_component_that_breaks_it():
    broken = {x.rule for each, claim, _ in BROKEN for x in checks(each) if x.claim == claim}
    assert broken == {x.rule for each in TEMPLATES for x in checks(each)}


class Proxy(hesm.Surrogate):
    def fit(self, inputs, scores, seed):
        pass

    def predict(self, inputs):
        return inputs[:, 3::5].sum(axis=1)


class Frozen(TEMPLATES[KINDS.index("supernet")]):
    takes_back = False

    def write_back(self, architecture, weights):
        raise NotImplementedError


@pytest.mark.parametrize("component", [Proxy, Frozen])
def test_an_unusual_component_may_still_be_right(component):
    assert [each.problem() for each in checks(component) if each.problem()] == []


def test_the_command_reports_failures(monkeypatch):
    assert not any(x["problem"] for x in cli_json("plugins", "check", "rf", "--set=trees=5"))
    monkeypatch.setattr(RandomForest, "predict", lambda self, inputs: print("chatter") or inputs)
    done = cli("plugins", "check", "rf")
    assert done.exit_code == 1
    assert "FAILED predicts one score for each input" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert json.loads(cli("plugins", "check", "rf", "--json").stdout)[0]["problem"] is None


def test_an_evaluator_that_stops_measuring_cannot_hold_a_search_for_ever():
    class Idle(TEMPLATES[KINDS.index("evaluator")]):
        def evaluate(self, candidates, history, predictor):
            return [] if history.scored() else map(Request, candidates)

    evaluator = Idle(candidates=2)
    assert hesm.search(table="nb201:cifar10", evaluator=evaluator, tracking=False).measured == 6


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["forest"], "Unknown plugin 'forest'"),
        ([dict], "none of"),
        ([Proxy()], "none of"),
        (["rf", {}, "x"], "space 'x'"),
        (["rf", {}, "choices"], "has one architecture"),
        (["rf", {"surrogate.tree": 5}], "Did you mean 'trees'"),
        (["rf", {"evaluator.trees": 5}], "option 'evaluator.trees'"),
    ],
)
def test_what_cannot_be_checked_is_refused(arguments, says):
    with pytest.raises(hesm.InputError, match=says):
        checks(*arguments)
