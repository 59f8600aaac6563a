import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import DARTS_V2, QUICK, QUICK_OPTIONS, cli, cli_json, stopped, trial_rows

import hesm
from hesm.core.journal import select
from hesm.runs.result import summarise
from hesm.runs.stored import StoredRun
from hesm.views.facts import facts
from hesm.views.mlflow.client import import_mlflow
from hesm.views.report.charts import confusion_matrix, phase_seconds

QUIET = {"tracking": False, "progress": False}
SAMPLES = Path(__file__).parents[1] / "resuming/samples"


def page_of(folder):
    return Path(hesm.report(folder, "page.html").page).read_text("utf-8")


def figures_in(page):
    return set(re.findall(r'<figure id="([\w-]+)"', page))


def command_in(page):
    return ElementTree.fromstring(re.search(r'<pre id="command">.*?</pre>', page, re.S)[0]).text


@pytest.mark.parametrize(("format", "mark"), [("svg", b"<svg"), ("PDF", b"%PDF")])
def test_figures_are_saved_for_a_paper(finished, format, mark):
    flags = ["--output=page.html", "--figures=figures", f"--format={format}"]
    files = list(map(Path, cli_json("report", finished.folder, *flags)["figures"]))
    assert {each.stem for each in files} == figures_in(Path("page.html").read_text("utf-8"))
    assert {"normal-cell", "reduction-cell", "curves", "confusion", "pareto"} <= {
        each.stem for each in files
    }
    assert all(mark in each.read_bytes()[:400] for each in files)


def test_the_confusion_matrix_and_the_times_add_up(finished):
    run = StoredRun.open(finished.folder)
    (panel, _) = confusion_matrix(run).axes
    counts = {text.get_position(): int(text.get_text()) for text in panel.texts}
    assert sum(counts.values()) == run.start["data"]["test"]
    right = sum(count for (x, y), count in counts.items() if x == y)
    assert right / sum(counts.values()) == pytest.approx(finished.test_score)
    assert sum(phase_seconds(run).values()) == pytest.approx(finished.seconds)


def test_a_run_on_gpus_gives_its_time_in_gpu_days(finished):
    start, *events, end = StoredRun.open(finished.folder).events
    on_gpus = summarise([start | {"gpus": 2}, *events, end | {"elapsed": 6 * 3600}], "run")
    assert facts(on_gpus)["Time"] == "6.0 h (0.5 GPU-days)"


def test_of_many_classes_the_most_confused_are_shown(finished):
    start, *_, end = StoredRun.open(finished.folder).events
    start["data"]["classes"] = [f"class {number}" for number in range(1000)]
    end["confusion"] = [[x, x, 5] for x in range(1000)] + [[700, 900, 3]]
    panel, _ = confusion_matrix(StoredRun(Path(), [start, end])).axes
    names = [each.get_text() for each in panel.get_yticklabels()]
    assert (len(names), names[-2:]) == (30, ["class 700", "class 900"])


@pytest.mark.slow
def test_a_run_can_be_reported_after_each_kind_of_event(finished):
    lines = Path(finished.folder, "journal.jsonl").read_text().splitlines(keepends=True)
    kinds = [(x["event"], x.get("name"), x.get("level")) for x in map(json.loads, lines[:-1])]
    Path("run").mkdir()
    for count in sorted({kinds.index(each) + 1 for each in kinds}):
        Path("run/journal.jsonl").write_text("".join(lines[:count]) + '{"event": "to')
        page = page_of("run")
        assert "has not finished" in page
        has_score = bool(select(StoredRun.open("run").events, "measurement"))
        assert ("normal-cell" in figures_in(page)) == has_score


def test_an_unfinished_run_shows_its_leader_when_lower_is_better():
    with stopped(lambda event: event.get("trial") == 19):
        hesm.search(
            choices={"rate": [x / 100 for x in range(100)], "noise": list("abc")},
            objective=lambda x: x["rate"],
            minimize=True,
            out="run",
            **QUIET,
        )
    page = page_of("run")
    assert f"<td>{min(float(row['score']) for row in trial_rows('run')):g}</td>" in page
    assert "best: 0" in page
    assert command_in(page) == "hesm.search(config='run/config.toml', objective=..., choices=...)"


def test_its_command_repeats_the_search():
    hesm.search(table="nb201:cifar100", trials=12, seed=5, out="my run", **QUIET)
    page = page_of("my run")
    assert figures_in(page) >= {"cell", "progress", "predictions", "pareto", "time"}
    assert "simulated" in page
    cli_json(*shlex.split(command_in(page))[1:], "--out=again", "--no-tracking")
    assert trial_rows("again") == trial_rows("my run")


def test_its_command_repeats_a_training(photos):
    hesm.train(DARTS_V2, data=photos, cells=3, options=QUICK_OPTIONS, out="run", **QUIET)
    page = page_of("run")
    assert figures_in(page) == {
        "normal-cell",
        "reduction-cell",
        "samples",
        "time",
        "confusion",
        "curves",
    }
    cli_json(*shlex.split(command_in(page))[1:], "--out=again", "--no-tracking")
    assert trial_rows("again") == trial_rows("run")


@pytest.mark.parametrize("sample", ["0.1-images", "0.1-table", "0.2-finished", "0.2-killed"])
def test_a_released_versions_folder_is_reported_and_compared(sample):
    assert {"pareto", "progress", "time"} <= figures_in(page_of(SAMPLES / sample))
    assert hesm.compare(SAMPLES / sample).rows[0].score.mean > 0


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [('"name": "darts"', '"name": "gone"', "Unknown space"), ("Genotype", "Other", "no complete")],
)
def test_without_its_space_the_rest_is_still_shown(finished, old, new, says):
    journal = Path(shutil.copytree(finished.folder, "run"), "journal.jsonl")
    journal.write_text(journal.read_text().replace(old, new))
    page = page_of("run")
    assert says in page
    assert "curves" in figures_in(page)


def test_the_page_goes_to_the_runs_own_mlflow_run():
    result = hesm.search(
        table="nb201:cifar10", out="run", **QUICK | {"tracking": True, "options": {}}
    )
    assert cli_json("report", "run")["mlflow_run_id"] == result.mlflow["run_id"]
    client = import_mlflow().MlflowClient(result.mlflow["tracking_uri"])
    assert "report.html" in [each.path for each in client.list_artifacts(result.mlflow["run_id"])]
    assert client.get_run(result.mlflow["run_id"]).info.run_name == (
        "gp-hierarchical-seed0-nb201-cifar10"
    )
    Path("mlflow.db").unlink()
    done = cli("report", "run")
    assert (done.exit_code, Path("mlflow.db").exists()) == (0, False)
    assert "did not get it" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("flag", "says"),
    [
        ("--output=journal.jsonl", "End it in .html"),
        ("--format=gif --figures=f", "Unknown format 'gif'"),
        ("--format=pdf", "with --figures"),
        ("--output=file/page.html", "Cannot write file/page.html"),
    ],
)
def test_bad_input_is_refused(finished, flag, says):
    Path("file").touch()
    done = cli("report", finished.folder, *flag.split())
    assert done.exit_code == 2
    assert says in done.stderr
