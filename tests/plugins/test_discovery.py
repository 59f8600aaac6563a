"""A third party's packages, found through real entry-point metadata in a new process."""

import json
import subprocess
import sys

import pytest
from helpers import cli, cli_json, trial_rows, with_packages


def registering(*components, before=""):
    calls = "".join(f"\n    register(*{each!r})" for each in components)
    return f"import hesm\n{before}\n@hesm.hookimpl\ndef hesm_register(register):{calls}"


KNN = "hesm.authoring.templates.surrogate:Example"
PACKAGES = {
    "knn": registering(("surrogate", "knn", KNN), before="print('chatter')"),
    "broken": "import nothing_here",
    "quitter": "raise SystemExit('no licence')",
    "typo": "import hesm\n@hesm.hookimpl\ndef hesm_regster(register): ...",
    "unmarked": "def hesm_register(register): ...",
    "future": registering(("surrogate", "new", KNN), before="HESM_INTERFACE = 2"),
    "half": registering(("surrogate", "half", KNN), ("surogate", "x", KNN)),
    "late": registering(("surrogate", "late", "nothing_there:Late")),
    "usurper": registering(("surrogate", "gp", "nothing_there:Gp"), ("surrogate", "twin", KNN)),
    "confused": registering(("evaluator", "confused", KNN)),
    "other": registering(("surrogate", "twin", KNN)),
}
SEARCH = ["run", "--table=nb201:cifar10", "--trials=12", "--no-tracking", "--out=a"]


@pytest.fixture
def run_with_plugins(tmp_path):
    return with_packages(tmp_path, PACKAGES)


def test_broken_plugins_are_named_and_hide_no_other(run_with_plugins):
    done = run_with_plugins("plugins", "list", "--json")
    listed = {(each["name"], each["package"], each["version"]) for each in json.loads(done.stdout)}
    assert ("knn", "knn", "1.2") in listed
    assert {package for _, package, _ in listed} == {"hesm", "knn", "usurper", "other"}
    for problem in (
        "broken failed to load: No module named 'nothing_here'",
        "quitter failed to load: no licence",
        "typo failed to load: unknown hook 'hesm_regster'",
        "unmarked failed to load: it has no function hesm_register marked",
        "future failed to load: it is written for version 2",
        "half failed to load: Unknown kind 'surogate'",
        "'late' of the package late failed to load: No module named 'nothing_there'",
        "package confused is not a subclass of Evaluator",
        "hesm and usurper each have the surrogate 'gp', so hesm's own is used",
        "other and usurper each have the surrogate 'twin', so none can be used",
    ):
        assert problem in " ".join(done.stderr.split())


def test_they_break_no_run_that_does_not_use_them(run_with_plugins):
    assert json.loads(run_with_plugins(*SEARCH, "--json").stdout)["measured"] == 12


@pytest.mark.parametrize(("name", "package"), [("new", "future"), ("twin", "other and usurper")])
def test_a_run_that_uses_one_is_refused(run_with_plugins, name, package):
    done = run_with_plugins(*SEARCH, f"--surrogate={name}")
    assert done.returncode == 2
    assert package in done.stderr


def test_a_third_partys_surrogate_screens_a_search(run_with_plugins):
    assert not run_with_plugins(
        *SEARCH, "--surrogate=knn", "--set=surrogate.neighbours=1"
    ).returncode
    rows = trial_rows("a")
    # With one neighbour, each prediction is an earlier score.
    scores = [pytest.approx(float(row["score"])) for row in rows]
    assert all(float(row["predicted"]) in scores for row in rows[6:])


def test_the_listing_has_the_options():
    (forest,) = cli_json("plugins", "list", "rf")
    assert forest["options"][0] == {
        "name": "trees",
        "values": "integer ≥ 1, ≤ 100000",
        "default": 40,
        "description": "Number of trees.",
    }
    for arguments in ([], ["hesm"]):
        text = cli("plugins", "list", *arguments).stdout
        assert "trees=40" in text
        assert max(map(len, text.splitlines())) <= 80


def test_the_listing_imports_nothing_heavy():
    code = "import hesm, sys; hesm.list_plugins('hesm'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "hesm_darts.space" in modules
    assert not {"torch", "sklearn", "xgboost", "mlflow"}.intersection(modules)
