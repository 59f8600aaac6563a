"""Finished, extended and changed run folders."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import QUICK, cli, cli_json, stopped, trial_rows, write_classes
from sklearn.linear_model import Ridge

import hesm

CHOICES = {"x": range(30), "f": [abs, str]}


def third_trial(event):
    return event["event"] == "measurement" and event["trial"] == 2


def contents(folder):
    files = (each for each in Path(folder).rglob("*") if each.is_file() and each.name != ".lock")
    return {each: each.read_bytes() for each in files}


def refusal(folder, *flags):
    before = contents(folder)
    done = cli("resume", folder, *flags)
    assert (done.exit_code, contents(folder)) == (2, before)
    return done.output


def test_a_finished_run_only_prints_its_result(finished):
    before = contents(finished.folder)
    assert cli_json("resume", finished.folder) == finished.as_json()
    assert contents(finished.folder) == before


def test_extending_an_image_search_keeps_its_trials_and_never_worsens_its_winner(finished):
    shutil.copytree(finished.folder, "a")
    result, before = hesm.resume("a", trials=7), trial_rows(finished.folder)
    rows = trial_rows("a")
    assert (rows[: len(before)], result.measured) == (before, 7)
    assert len({(row["architecture"], row["level"]) for row in rows}) == len(rows)
    assert result.best.score >= finished.best.score
    assert json.loads(Path("a/model.json").read_text())["architecture"] == result.best.architecture
    assert "trials = 7" in Path("a/config.toml").read_text()
    assert "already used 7 trials" in refusal("a", "--trials=5")


def test_python_objects_are_asked_for_again():
    calls = []

    def objective(mapping):
        calls.append(mapping)
        return mapping["x"] * (mapping["f"] is abs)

    given = {"choices": CHOICES, "objective": objective, "surrogate": Ridge()}
    with stopped(third_trial):
        hesm.search(**given, trials=12, out="a", tracking=False)
    assert "objective=..., choices=..., surrogate=...)" in refusal("a")
    with pytest.raises(hesm.InputError, match="not those that a began with"):
        hesm.resume("a", **given | {"choices": {"x": range(31), "f": [abs, str]}})
    assert hesm.resume("a", **given).best.architecture["f"] is abs
    assert len(calls) == 12


def test_plain_choices_come_from_the_folder():
    choices = {"n": [1, 2.5, True], "Mixed.Case-name": ["a", "b"]}
    with stopped(third_trial):
        hesm.search(choices=choices, objective=lambda x: x["n"], out="a", tracking=False)
    assert hesm.resume("a", objective=lambda x: x["n"]).best.architecture["n"] == 2.5
    assert hesm.resume("a").best.architecture["n"] == 2.5


def test_images_may_move_but_not_change():
    with stopped(third_trial):
        hesm.search(write_classes("here", count=10), out="a", **QUICK)
    shutil.move("here", "there")
    assert "There is no file or folder" in refusal("a")
    write_classes("here", count=10, seed=1)
    assert "images, labels or splits are not those" in refusal("a")
    assert cli_json("resume", "a", "--data=there")["measured"] == 4


def test_a_changed_table_is_refused():
    Path("t.csv").write_text("n,score\n" + "".join(f"{n},{n % 5}\n" for n in range(9)))
    with stopped(third_trial):
        hesm.search(table="t.csv", score="score", out="a", tracking=False)
    Path("t.csv").write_text(Path("t.csv").read_text().replace("8,3", "8,4"))
    assert "table's rows" in refusal("a")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 99', "newer hesm"),
        ('"name": "gp"', '"name": "gone"', "Unknown surrogate 'gone'"),
        ('"event": "phase"', '"event" "phase"', "damaged"),
    ],
)
def test_other_refusals(old, new, message):
    with stopped(third_trial):
        hesm.search(table="nb201:cifar10", out="a", tracking=False)
    journal = Path("a/journal.jsonl")
    journal.write_text(journal.read_text().replace(old, new))
    assert message in refusal("a")


def test_a_folder_that_is_no_run():
    Path("a").mkdir()
    assert "not a run folder" in refusal("a")
