"""From a run folder or genotype to predictions and exported files."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import DARTS_V2, cli, cli_json, trial_rows

import hesm
from hesm.runs.model import open_model
from hesm_exporters.formats import Pt2


def test_predict_takes_files_and_folders(finished, photos):
    labels = cli_json("predict", finished.folder, photos / "red/3.png", photos)
    assert len(labels) == 61
    assert all(each["label"] == Path(each["path"]).parent.name for each in labels)
    assert list(labels[0]) == ["path", "label", "probability"]


def test_predict_labels_what_it_can_and_names_what_it_cannot(finished, photos):
    Path("broken.jpg").write_text("no image")
    done = cli("predict", finished.folder, "broken.jpg", photos / "red/0.png", "--json")
    assert (done.exit_code, json.loads(done.stdout)[0]["label"]) == (2, "red")
    assert "broken.jpg: not an image" in done.stderr


@pytest.fixture(scope="module")
def by_the_papers_recipe(tmp_path_factory):
    """Grey, odd-sized, and trained with the auxiliary head and drop-path."""
    images = np.random.default_rng(0).integers(256, size=(24, 15, 9), dtype=np.uint8)
    return hesm.train(
        DARTS_V2.replace("max_pool_3x3', 0", "skip_connect', 0").replace("max_pool", "avg_pool"),
        data=(images, ["é", "b"] * 12),
        preset="paper",
        cells=3,
        channels=4,
        epochs=2,
        batch_size=8,
        out=tmp_path_factory.mktemp("paper") / "run",
        tracking=False,
    )


def test_training_reports_what_it_did(by_the_papers_recipe):
    assert (by_the_papers_recipe.images_trained, by_the_papers_recipe.image_size) == (32, [15, 9])
    recipe = tomllib.loads(Path(by_the_papers_recipe.folder, "config.toml").read_text())["training"]
    assert (recipe["auxiliary_weight"], recipe["drop_path"], recipe["cutout"]) == (0.4, 0.2, 0.5)


def test_onnx_is_one_file_with_a_free_batch_size_and_its_metadata(by_the_papers_recipe):
    folder = Path(by_the_papers_recipe.folder)
    cli_json("export", folder, "--format=onnx", "--output=out/model.onnx")
    assert [each.name for each in Path("out").iterdir()] == ["model.onnx"]
    assert b".py" not in Path("out/model.onnx").read_bytes()  # no paths of this machine
    session = onnxruntime.InferenceSession("out/model.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ["b", "é"]
    assert [metadata[key] for key in ("layout", "dtype", "mode")] == ["NHWC", "uint8", "L"]
    images = torch.randint(256, (7, 15, 9, 1), dtype=torch.uint8)
    (logits,) = session.run(None, {"images": images.numpy()})
    np.testing.assert_allclose(logits, open_model(folder).classifier()(images), atol=1e-4)


@pytest.mark.slow
def test_pt2_loads_without_hesm(by_the_papers_recipe):
    folder = Path(by_the_papers_recipe.folder)
    hesm.export(folder, "model.pt2")
    with zipfile.ZipFile("model.pt2") as archive:
        assert not any(b".py" in archive.read(name) for name in archive.namelist())
    program = (
        "import sys, torch; sys.modules['hesm'] = sys.modules['hesm_darts'] = None\n"
        "model = torch.export.load('model.pt2').module()\n"
        "print(model(torch.ones(1, 15, 9, 1, dtype=torch.uint8)).tolist())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    expected = open_model(folder).classifier()(torch.ones(1, 15, 9, 1, dtype=torch.uint8))
    np.testing.assert_allclose(json.loads(done.stdout), expected, atol=1e-4)


def test_an_export_with_wrong_logits_is_not_saved(finished, monkeypatch, tmp_path):
    def wrong(exporter, classifier, card, path):
        path.touch()
        return lambda images: classifier.logits(images) + 0.1

    monkeypatch.setattr(Pt2, "write", wrong)
    done = cli("export", finished.folder, "--output=model.pt2")
    assert (done.exit_code, list(tmp_path.iterdir())) == (1, [])


def test_export_does_not_overwrite_other_kinds_of_file(finished):
    done = cli("export", finished.folder, "--output", Path(finished.folder, "result.json"))
    assert done.exit_code == 2
    assert "is not an earlier export" in done.stderr


def test_any_trial_can_be_retrained_at_the_runs_size(finished):
    row = trial_rows(finished.folder)[1]
    result = cli_json("train", finished.folder, "--trial=1", "--epochs=1", "--no-tracking")
    assert result["best"]["architecture"] == row["architecture"]
    assert (result["best"]["params"], result["notes"]) == (int(row["params"]), [])


def test_retraining_with_another_update_rule_takes_that_rules_defaults(finished):
    options = {"training.optimizer": "sgd"}
    result = hesm.train(finished.folder, epochs=1, options=options, tracking=False)
    recipe = tomllib.loads(Path(result.folder, "config.toml").read_text())["training"]
    assert (recipe["learning_rate"], recipe["batch_size"]) == (0.15, 8)


def test_divergence_is_one_message(finished):
    done = cli("train", finished.folder, "--set=training.learning_rate=1e30", "--no-tracking")
    assert done.exit_code == 1
    assert done.stderr.endswith("Error: training diverged; lower the learning rate\n")


@pytest.mark.slow
def test_inspect_a_genotype_file_and_a_run(finished):
    Path("v2.py").write_text(f"DARTS_V2 = {DARTS_V2}")
    assert cli_json("inspect", "v2.py", "--cells=20", "--channels=36")["params"] == 3_349_342
    found = hesm.inspect(finished.folder)
    assert (found.params, found.flops) == (finished.best.params, finished.best.flops)
    assert found.latency > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", ".", "RUN/config.toml"], "no trained model in ."),
        (["predict", "RUN", "none.jpg"], "no file or folder none.jpg"),
        (["train", "."], "not a run folder"),
        (["train", "RUN", "--trial=99"], "trials 0 to 6, not 99"),
        (["train", "RUN", "--epochs=0"], "more than 0 epochs"),
        (["inspect", "none.txt"], "no run folder or genotype file"),
        (["inspect", "RUN/trials.csv"], "genotypes. Keep only the one"),
        (["export", "RUN", "--format=onx", "--output=a"], "Did you mean 'onnx'?"),
    ],
)
def test_wrong_input_names_the_cause(arguments, cause, finished):
    done = cli(*(each.replace("RUN", finished.folder) for each in arguments))
    assert done.exit_code == 2
    assert cause in done.stderr


def test_a_pickle_in_place_of_the_weights_is_not_run(finished):
    class Planted:
        def __reduce__(self):
            return Path("ran").touch, ()

    folder = Path(shutil.copytree(finished.folder, "copy"))
    torch.save(Planted(), folder / "model.safetensors")
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"checksums": {}}))
    with pytest.raises(hesm.InputError, match="Cannot load"):
        hesm.export(folder, "a.pt2")
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["model.safetensors", "model.onnx"])
def test_one_changed_bit_in_a_model_is_noticed(finished, photos, name):
    path = Path(shutil.copytree(finished.folder, "copy"), name)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(hesm.InputError, match=f"{name} is damaged"):
        hesm.predict("copy", photos)


def test_predicting_needs_no_torch(finished, photos):
    program = (
        "import sys, hesm; sys.modules['torch'] = None\n"
        f"print(hesm.predict({finished.folder!r}, {str(photos / 'red/0.png')!r})[0].label)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"red\n"
