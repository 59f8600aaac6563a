import subprocess
import sys
from pathlib import Path

import pytest
from helpers import COLOURS, QUICK_FLAGS, cli, cli_json, write_classes

from hesm.core.journal import read_journal
from hesm.core.loop import Search


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hesm", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "sklearn", "mlflow", "scipy", "onnxruntime"}


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--surrogate=rff", "Unknown surrogate 'rff'. Did you mean 'rf'? Valid: "),
        ("--evaluator=hierarchal", "Did you mean 'hierarchical'? Valid: hierarchical, precise, "),
        (
            "--set=surrogate.pionts=5",
            "Unknown gp surrogate option 'pionts'. Did you mean 'points'?",
        ),
        ("--set=surrogate.points=0", "'points' cannot be 0: input should be greater than or equal"),
        ("--set=netwrk.cells=5", "Did you mean 'network'?"),
        ("--set=trees", "Write it like surrogate.trees=200"),
        ("--preset=papr", "Did you mean 'paper'?"),
        ("--data=cifar1", "Did you mean 'cifar10'?"),
        ("--data=no/such", "There is no file or folder"),
        ("--data=", "Unknown data set ''"),
        ("--config=none.toml", "Cannot read none.toml"),
        ("--trials=0", "'trials' cannot be '0'"),
        ("--time=soon", "such as 2ms, 90s, 30m"),
        ("--device=gpu", "Unknown device 'gpu'"),
    ],
)
def test_wrong_input_exits_2_with_one_message_and_writes_nothing(flag, message, tmp_path):
    done = cli("run", flag, "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_never_overwritten():
    Path("mine").mkdir()
    Path("mine/result.json").write_text("precious")
    done = cli("run", "--out=mine")
    assert done.exit_code == 2
    assert "never overwritten" in done.stderr
    assert [each.read_text() for each in Path("mine").iterdir()] == ["precious"]


def test_the_summary_says_what_ran_and_what_to_do_next():
    done = cli(
        "run", "--out=my run", "--no-tracking", *QUICK_FLAGS, "--set=training.batch_size=256"
    )
    assert "Data: digits (the embedded handwritten digits" in done.stderr
    assert "Validation accuracy" in done.stdout
    assert "hesm export 'my run' --output model.onnx" in done.stdout


def test_users_names_stay_text_and_unbalanced_classes_are_announced():
    write_classes("[bold]x", count=30, colours={"[red]": COLOURS["red"]})
    write_classes("[bold]x", count=5, colours={"=1+1": COLOURS["blue"]})
    Path("[bold]x/=1+1/\x1b[2J.png").touch()
    done = cli("run", "--data=[bold]x", "--no-tracking", *QUICK_FLAGS)
    assert "[bold]x\n" in done.stderr
    assert "\x1b" not in done.output
    assert "unbalanced, so the score is balanced accuracy" in done.stderr
    assert "Validation balanced accuracy" in done.stdout


def test_json_is_the_result_file(photos):
    printed = cli_json("run", "--data", photos, "--out=a", "--no-tracking", *QUICK_FLAGS)
    assert printed["best"]["architecture"] in Path("a/result.json").read_text()
    assert (printed["format"], printed["status"], printed["measured"]) == (2, "finished", 4)


def test_ctrl_c_exits_130_and_is_journalled(photos, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "run", interrupt)
    assert cli("run", "--data", photos, "--out=a", "--no-tracking").exit_code == 130
    assert read_journal(Path("a/journal.jsonl"))[-1]["status"] == "interrupted"
