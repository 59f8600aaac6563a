"""`hesm.search(data, choices=..., model=build)`."""

import json
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pytest
import torch
from helpers import cli, cli_json, colour_arrays, stopped, trial_rows
from PIL import Image
from torch import nn

import hesm

PLAN = {"plan.candidate_epochs": 1, "plan.finalist_epochs": 1, "plan.winner_epochs": 6}
QUICK = {"trials": 4, "options": PLAN | {"training.batch_size": 8}, "tracking": False}
CHOICES = {"width": [4, 8, 16, 32], "activation": [nn.ReLU, nn.Tanh]}


class Classic(nn.Module):
    """As tutorials write it: with `view`, dropout, and a head that suits one size of image."""

    def __init__(self, choice, classes):
        super().__init__()
        self.convolution = nn.Conv2d(3, choice["width"], 3, stride=2)
        self.activation, self.dropout = choice["activation"](), nn.Dropout(0.2)
        self.head = nn.Linear(choice["width"] * 5 * 5, classes)

    def forward(self, images):
        features = self.dropout(self.activation(self.convolution(images)))
        return self.head(features.view(features.size(0), -1))


class Attention(nn.Module):
    def __init__(self, choice, classes):
        super().__init__()
        self.patches = nn.LazyConv2d(8, 4, 4)
        self.layer = nn.TransformerEncoderLayer(8, 2, choice["width"], batch_first=True)
        self.head = nn.Linear(8, classes)

    def forward(self, images):
        return self.head(self.layer(self.patches(images).flatten(2).mT).mean(dim=1))


class Recurrent(nn.Module):
    def __init__(self, choice, classes):
        super().__init__()
        self.rows = nn.LSTM(3 * 12, choice["width"], batch_first=True)
        self.head = nn.Linear(choice["width"], classes)

    def forward(self, images):
        return self.head(self.rows(images.transpose(1, 2).flatten(2))[0][:, -1])


def perceptron(choice, classes):
    width = choice["width"]
    layers = nn.LazyLinear(width), nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, classes)
    return nn.Sequential(nn.Flatten(), *layers)


def search(data, model=Classic, **changes):
    return hesm.search(data, choices=CHOICES, model=model, **QUICK | changes)


def elsewhere(*arguments):
    """In a process that cannot import this file, and that refuses every pickle."""
    program = (
        "import sys; from hesm.cli import main\n"
        "def guard(event, details):\n"
        "    assert event != 'pickle.find_class', details\n"
        "sys.addaudithook(guard); main()"
    )
    command = [sys.executable, "-c", program, *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command))


@pytest.fixture(scope="module")
def own(photos, tmp_path_factory):
    return search(photos, out=tmp_path_factory.mktemp("own") / "run")


def test_the_winner_is_a_mapping_of_the_users_own_values(own):
    assert (own.measured, own.failed, own.test_score) == (4, 0, 1)
    network = Classic(own.best.architecture, 3)
    assert own.best.params == sum(each.numel() for each in network.parameters())
    assert own.best.flops == 2 * own.best.architecture["width"] * 25 * (27 + 3)


def test_it_predicts_and_exports_without_the_users_code(own, photos):
    labels = elsewhere("predict", own.folder, photos)
    assert [x["label"] for x in labels] == [Path(x["path"]).parent.name for x in labels]
    for format in ("onnx", "pt2"):
        assert elsewhere("export", own.folder, f"--output=a.{format}")["largest_difference"] < 1e-4
    red = torch.tensor(np.array(Image.open(photos / "red/0.png")))[None]
    assert torch.export.load("a.pt2").module()(red).argmax() == 2
    assert cli_json("inspect", own.folder)["params"] == own.best.params


def test_the_report_names_the_choices_and_the_call_that_repeats_it(own):
    page = Path(hesm.report(own.folder, "page.html").page).read_text("utf-8")
    assert "your own module" in page
    assert "model=..., choices=..." in page


def test_retraining_needs_the_function_again(own):
    done = cli("train", own.folder)
    assert done.exit_code == 2
    assert "model=..., choices=...)" in done.stderr
    again = hesm.train(own.folder, model=Classic, choices=CHOICES, epochs=3, tracking=False)
    assert (again.best.architecture, again.best.params) == (own.best.architecture, own.best.params)


def test_it_resumes_as_if_unbroken_dropout_included(own, photos):
    with stopped(lambda event: event["event"] == "curve" and event["step"] == 3):
        search(photos, out="a", options=QUICK["options"] | {"checkpoint_interval": "1us"})
    assert "hesm.resume('a', model=..., choices=...)" in cli("resume", "a").stderr
    hesm.resume("a", model=Classic, choices=CHOICES)
    assert trial_rows("a") == trial_rows(own.folder)
    weights = {Path(each, "model.safetensors").read_bytes() for each in ("a", own.folder)}
    assert len(weights) == 1


def test_resuming_with_another_function_is_refused(photos):
    with stopped(lambda event: event["event"] == "measurement"):
        search(photos, out="a")
    with pytest.raises(hesm.InputError, match="not the network that the run measured"):
        hesm.resume("a", model=perceptron, choices=CHOICES)
    assert hesm.resume("a", model=Classic, choices=CHOICES).failed == 0


@pytest.mark.parametrize("model", [Attention, Recurrent, perceptron])
def test_any_kind_of_module_learns_and_ships(model, photos):
    result = search(photos, model, trials=2)
    assert (result.failed, result.test_score) == (0, 1)
    assert hesm.predict(result.folder, photos / "green/0.png")[0].label == "green"


@pytest.mark.slow
def test_limits_workers_and_mlflow(photos):
    def local(choice, classes):
        return Classic(choice, classes)

    result = search(photos, local, max_params=900, max_latency="1s", workers=2, tracking=True)
    assert {row["params"] for row in trial_rows(result.folder)} == {"415", "827"}
    assert 0 < result.best.latency < 1
    client = mlflow.MlflowClient(result.mlflow["tracking_uri"])
    model = mlflow.pyfunc.load_model(client.download_artifacts(result.mlflow["run_id"], "model"))
    assert model.predict(np.array(Image.open(photos / "red/0.png"))[None])["logits"].argmax() == 2


def test_small_grey_images_keep_their_size_and_one_channel():
    shapes = set()

    def build(choice, classes):
        network = perceptron(choice, classes)
        network.register_forward_pre_hook(lambda _, x: shapes.add(tuple(map(int, x[0].shape[1:]))))
        return network

    images, labels = colour_arrays(size=(28, 50))
    search((images[..., 0], labels), build, trials=1)
    assert shapes == {(1, 28, 50)}


def test_choices_that_cannot_be_built_fail_alone(photos):
    def build(choice, classes):
        if choice["width"] == 8:
            raise ValueError("8 is unlucky")
        return Classic(choice, classes)

    result = search(photos, build, trials=8)
    errors = [row["error"] for row in trial_rows(result.folder) if row["error"]]
    assert errors == ["ValueError: 8 is unlucky"] * 2


class Pair(nn.Linear):
    def forward(self, images):
        return images, images


@pytest.mark.parametrize(
    ("model", "says"),
    [
        (lambda x, n: Classic(x, 10), r"\(N, classes\) = \(2, 3\), but it returned .*\(2, 10\)"),
        (lambda x, n: nn.Conv2d(1, n, 3), r"\(N, C, H, W\) = \(2, 3, 12, 12\).*raised Runtime"),
        (lambda x, n: Pair(1, 1), "returned a tuple, not a tensor"),
        (lambda x, n: None, "Expected a torch.nn.Module"),
        (lambda x: None, r"build\(choice, classes\)"),
        (nn.Linear(1, 1), r"must be a function build\(choice, classes\)"),
    ],
)
def test_a_wrong_module_is_refused_with_what_was_expected(model, says, photos, tmp_path):
    with pytest.raises(hesm.InputError, match=says):
        search(photos, model)
    assert not list(tmp_path.iterdir())


def test_a_layer_that_every_call_reuses_is_not_trained_in_place(photos):
    shared = nn.Conv2d(3, 4, 3)
    before = shared.weight.clone()
    result = search(photos, lambda x, n: nn.Sequential(shared, perceptron(x, n)), trials=2)
    assert (result.failed, torch.equal(shared.weight, before)) == (0, True)
