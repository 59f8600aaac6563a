"""New packages of every kind, really installed, in a search."""

import json
from pathlib import Path

import pytest
from helpers import QUICK_FLAGS, cli, environment_beside_ours

import hesm
from hesm.core.registry import KINDS


@pytest.mark.slow
def test_all_five_kinds_install_and_search(photos):
    run = environment_beside_ours("venv")
    folders = [hesm.new_plugin(kind, f"my-{kind}").folder for kind in KINDS]
    run("pip", "install", *(f"./{each}" for each in folders))
    flags = [f"--{kind}=my-{kind}" for kind in ("surrogate", "evaluator", "optimizer")]
    flags += [f"--data={photos}", "--set=evaluator.initial=2", "--no-tracking", "--json"]
    without_cells = [each for each in QUICK_FLAGS if "channels" not in each]
    runs = [["--supernet=my-supernet", *QUICK_FLAGS], [*without_cells, "--space=my-space"]]
    Path("both.py").write_text(
        f"from hesm.cli import main\nfor own in {runs}:\n"
        f"    main(['run', *{flags}, *own], standalone_mode=False)"
    )
    run("both")
    results = [json.loads(x.read_text()) for x in sorted(Path("runs").glob("*/result.json"))]
    assert len(results) == 2
    for result in results:
        assert (result["measured"], result["failed"]) == (4, 0)
        assert result["predicted"] > 0
    # This process lacks the plugins.
    assert "3 convolutions" in Path(hesm.report(result["folder"]).page).read_text("utf-8")
    assert len(hesm.predict(result["folder"], photos)) == 60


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
