from importlib import import_module

import pytest
from broken import BROKEN
from helpers import cli, cli_json

import hesm
from hesm.core.registry import KINDS
from hesm.testing import Breach, checks

TEMPLATES = [import_module(f"hesm.authoring.templates.{kind}").Example for kind in KINDS]
VARIANTS = [
    *checks("choices", {"values": {"a": [1, 2, 4], "b": ["x", "y"], "c": [True, False]}}),
    *checks("darts", {"free_edges": True}),
    *checks("single-path", {"sampling": "learned", "write_back": 1}, space="darts"),
]


@pytest.mark.parametrize("check", [*checks("hesm"), *VARIANTS], ids=str)
def test_every_bundled_plugin_keeps_its_contract(check):
    check()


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


def test_the_command_passes_options_and_reports_failures():
    assert not any(x["problem"] for x in cli_json("plugins", "check", "rf", "--set=trees=5"))
    done = cli("plugins", "check", "rf", "--set=surrogate.trees=0")
    assert done.exit_code == 1
    assert "FAILED implements its interface" in done.stdout
    assert "'trees' cannot be 0" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "says"),
    [(["forest"], "Unknown plugin 'forest'"), ([dict], "none of"), (["rf", {}, "x"], "space 'x'")],
)
def test_what_cannot_be_checked_is_refused(arguments, says):
    with pytest.raises(hesm.InputError, match=says):
        checks(*arguments)
