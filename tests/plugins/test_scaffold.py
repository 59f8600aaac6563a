"""New packages of every kind, really installed, in one search."""

import json
from pathlib import Path

import pytest
from helpers import QUICK_FLAGS, cli, environment_beside_ours

import hesm
from hesm.core.registry import KINDS


def test_all_five_kinds_install_and_search_together(photos):
    run = environment_beside_ours("venv")
    folders = [hesm.new_plugin(kind, f"my-{kind}").folder for kind in KINDS]
    run("pip", "install", *(f"./{each}" for each in folders))
    flags = [f"--{kind}=my-{kind}" for kind in KINDS] + ["--set=evaluator.initial=2"]
    output = run("hesm", "run", f"--data={photos}", *QUICK_FLAGS, *flags, "--no-tracking", "--json")
    result = json.loads(output)
    assert (result["measured"], result["failed"]) == (4, 0)
    assert result["predicted"] > 0
    run("hesm", "report", result["folder"])
    assert 'id="cell"' in Path(result["folder"], "report.html").read_text("utf-8")


def test_a_surrogate_is_about_twenty_lines():
    assert len(Path(hesm.new_plugin("surrogate", "mine").source).read_text().splitlines()) < 25


@pytest.mark.parametrize(
    ("kind", "name", "says"),
    [
        ("surogate", "mine", "Did you mean 'surrogate'"),
        ("surrogate", "../mine", "cannot name a package"),
        ("surrogate", 'a"b', "cannot name a package"),
        ("surrogate", "2fast", "cannot name a package"),
        ("surrogate", "rf", "hesm already has the surrogate 'rf'"),
        ("surrogate", "forest", "hesm_forest is already installed"),
    ],
)
def test_a_bad_name_is_refused_and_leaves_nothing(kind, name, says):
    done = cli("plugins", "new", kind, name, "--dir=here")
    assert (done.exit_code, Path("here").exists()) == (2, False)
    assert says in done.stderr


def test_an_existing_package_is_never_overwritten():
    source = Path(hesm.new_plugin("surrogate", "mine", "here").source)
    source.write_text("my work")
    assert cli("plugins", "new", "surrogate", "mine", "--dir=here").exit_code == 2
    assert source.read_text() == "my work"
