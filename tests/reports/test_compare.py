import csv
from pathlib import Path
from statistics import fmean, stdev

import pytest
from helpers import cli, cli_json, stopped, trial_rows
from sklearn.linear_model import Ridge

import hesm


def search(out, **changes):
    arguments = {"table": "nb201:cifar10", "trials": 9, "tracking": False, "progress": False}
    return hesm.search(out=out, **arguments | changes)


def labels(*folders):
    return [row.method for row in hesm.compare(folders).rows]


def test_seeds_are_grouped_and_the_figures_are_the_runs():
    results = {
        name: [search(f"{name}{seed}", evaluator=name, seed=seed) for seed in range(3)]
        for name in ("precise", "hierarchical")
    }
    folders = [each.folder for group in results.values() for each in group]
    comparison = cli_json("compare", *folders, f"./{folders[0]}")
    assert [row["method"] for row in comparison["rows"]] == list(results)
    assert not any("differ" in each for each in comparison["notes"])
    for row, group in zip(comparison["rows"], results.values(), strict=True):
        scores = [each.best.score for each in group]
        assert row["seeds"] == [0, 1, 2]
        assert row["score"] == pytest.approx({"mean": fmean(scores), "std": stdev(scores)})
        assert row["params"]["mean"] == pytest.approx(fmean(each.best.params for each in group))
        seconds = [sum(float(x["seconds"]) for x in trial_rows(each.folder, ())) for each in group]
        assert row["seconds"]["mean"] == pytest.approx(fmean(seconds))
    precise, hierarchical = (row["saving"]["mean"] for row in comparison["rows"])
    assert (precise, hierarchical) == pytest.approx((0, 249 / 250), abs=1e-3)

    done = cli("compare", *folders, "--output=a.svg", "--output=a.PDF", "--output=a.csv")
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert ">hierarchical<" in Path("a.svg").read_text("utf-8")
    assert Path("a.PDF").read_bytes().startswith(b"%PDF")
    with Path("a.csv").open(newline="") as file:
        assert float(list(csv.DictReader(file))[1]["score"]) == pytest.approx(fmean(scores))


def test_rows_are_named_by_what_differs():
    search("a"), search("b", surrogate="rf")
    search("c", surrogate="rf", options={"surrogate.trees": 5})
    assert labels("a") == ["gp hierarchical"]
    assert labels("a", "b") == ["gp", "rf"]
    assert labels("a", "b", "c") == ["gp", "rf surrogate.trees=40", "rf surrogate.trees=5"]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"table": "nb201:cifar100"}, "data or its splits (nb201:cifar10; nb201:cifar100)"),
        ({"trials": 8}, "differ in their budget: trials=9; trials=8"),
        ({"max_params": "500k"}, "differ in their limits: none; max_params=500000"),
        ({}, "has a seed more than once"),
    ],
)
def test_it_says_when_runs_do_not_compare(changes, says):
    search("a"), search("b", **changes)
    comparison = hesm.compare(["a", "b"])
    assert says in " ".join(comparison.notes)
    assert len(comparison.rows) == 1 + bool(changes)


def test_an_unfinished_run_has_a_row_of_its_own_and_other_things_are_left_out(finished):
    search("a")
    for name, last in (("b", "generation"), ("c", "phase")):
        with stopped(lambda event, last=last: event["event"] == last):
            search(name, seed=1)
    Path("notes.txt").touch()
    comparison = hesm.compare(["a", "b", "c", "notes.txt", finished.folder], "mixed.png")
    assert ["unfinished" in row.method for row in comparison.rows] == [False, True, False]
    assert comparison.rows[2].test_score.mean == finished.test_score
    assert comparison.notes[-2:] == [
        "Left out: c has no score yet.",
        "Left out: notes.txt is not a run folder: it has no readable journal.jsonl.",
    ]


def test_different_objectives_are_not_taken_for_seeds():
    def loss(choice):
        return choice["x"]

    def gain(choice):
        return -choice["x"]

    for seed, objective in enumerate([loss, loss, gain]):
        own = {"choices": {"x": range(20)}, "objective": objective, "minimize": objective is loss}
        search(str(seed), table=None, seed=seed, **own)
    comparison = hesm.compare(["0", "1", "2"])
    assert labels("0", "1", "2") == ["loss minimized gp hierarchical", "gain gp hierarchical"]
    for says in ("do not compare", "Lower is better for loss", "objects to be the same: objective"):
        assert says in " ".join(comparison.notes)


def test_a_plugins_name_stays_text():
    name = "=SUM($A$1)[red]\x1b"
    search("a"), search("b", surrogate=type(name, (Ridge,), {})())
    done = cli("compare", "a", "b", "--output=a.csv", "--output=a.svg")
    assert "=SUM($A$1)[red]\\x1b" in done.stdout
    assert ">=SUM($A$1)[red]\\x1b<" in Path("a.svg").read_text("utf-8")
    assert f"\n'{name}," in Path("a.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["a", "missing"], "There is no folder missing"),
        (["."], "as in runs/*"),
        (["a", "--output=a/result.json"], "End it in .csv"),
        (["a", "--output=a/trials.csv"], "belongs to a run"),
    ],
)
def test_bad_input_is_refused(arguments, says):
    search("a")
    done = cli("compare", *arguments)
    assert done.exit_code == 2
    assert says in done.stderr
