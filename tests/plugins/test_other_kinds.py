"""A third party's source, export format and space, each found through its entry point."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import colour_arrays, trial_rows, with_packages
from PIL import Image

PLUGIN = """
from dataclasses import replace

import numpy as np
import torch

import hesm
from hesm.authoring.templates.space import Example
from hesm.data import Source, Split, from_arrays
from hesm.models import Exporter
from hesm.nn import Stage
from hesm.training import Effort, evaluate, recalibrate


@hesm.hookimpl
def hesm_register(register):
    register("source", "stack", "mine:Stack")
    register("exporter", "txt", "mine:Text")
    register("space", "varied", "mine:Varied")
    register("space", "delegating", "mine:Delegating")


class Stack(Source):
    def read_path(self, path):
        if path.suffix == ".stack":
            images = np.fromfile(path, np.uint8).reshape(-1, 12, 12, 3)
            return from_arrays(str(path), {Split.TRAIN: (images, np.arange(60) // 20)})


class Text(Exporter):
    def write(self, classifier, card, path):
        path.write_text(" ".join(card.classes))
        return classifier.logits


def measure(task, assignment):
    spec = task.space.network(assignment.architecture, task.context)
    network = spec.build()
    network.load_state_dict(assignment.weights or spec.weights(), strict=False)
    with open("seen", "a") as file:
        print(task.loader.data.shape.height, task.recipe.batch_size, task.loader.mean[0], file=file)
    task.train(network, Effort(assignment.steps), assignment.seed)
    recalibrate(network, task.loader)
    scored = evaluate(network, task.loader, task.loader.data.validation)
    return hesm.core.Outcome(scored.score, weights=network.state_dict())


class Varied(Example):
    stages = Stage("probe", 1, epochs=1), Stage("tuning", 1, entrants=1, epochs=8)

    def network(self, architecture, context):
        spec, is_large = super().network(architecture, context), architecture[0] % 2
        shape = spec.build()[0].weight.shape
        start = torch.rand(shape, generator=torch.Generator().manual_seed(0)).clamp(max=0.25)
        return replace(
            spec,
            build=lambda: watched(spec.build()),
            input=spec.input._replace(height=16 if is_large else 8),
            recipe=context.recipe.with_defaults(batch_size=6 if is_large else 4),
            mean=[1.0 if is_large else 0.0],
            std=[0.5],
            weights=lambda: {"0.weight": start},
        )


def watched(network):
    def note(layer, inputs):
        if layer.training and layer.weight.max() == 0.25:  # only in the first step
            with open("first steps", "a") as file:
                print(inputs[0].shape[2], len(inputs[0]), bool(inputs[0].max() < 0), file=file)

    network[0].register_forward_pre_hook(note)
    return network


class Delegating(Varied):
    stages = [replace(each, measure=measure) for each in Varied.stages]
"""


@pytest.mark.slow
def test_size_recipe_normalisation_and_weights_belong_to_each_architecture(tmp_path):
    run, images = with_packages(tmp_path, {"mine": PLUGIN}), colour_arrays(20)[0]
    images.tofile("colours.stack")
    flags = ["--data=colours.stack", "--space=varied", "--trials=8", "--out=a", "--no-tracking"]
    done = run("run", *flags, "--json")
    assert done.returncode == 0, done.stderr
    assert set(Path("first steps").read_text().splitlines()) == {"16 6 True", "8 4 False"}
    assert [row["stage"] for row in trial_rows("a")] == ["probe"] * 8 + ["tuning"]

    result = json.loads(done.stdout)
    height = 16 if result["best"]["architecture"].split("|")[0] in ("16", "64") else 8
    assert (result["image_size"], result["test_score"]) == ([height, 12], 1)
    resized = np.array([Image.fromarray(each).resize((12, height)) for each in images[::20]])
    (logits,) = onnxruntime.InferenceSession("a/model.onnx").run(None, {"images": resized})
    assert logits.argmax(axis=1).tolist() == [0, 1, 2]

    assert run("export", "a", "--output=model.txt").returncode == 0
    assert Path("model.txt").read_text() == "0 1 2"


@pytest.mark.slow
def test_a_space_may_measure_by_its_own_functions(tmp_path):
    run = with_packages(tmp_path, {"mine": PLUGIN})
    colour_arrays(20)[0].tofile("colours.stack")
    flags = ["--data=colours.stack", "--space=delegating", "--trials=8", "--no-tracking", "--json"]
    done = run("run", *flags)
    assert done.returncode == 0, done.stderr
    assert set(Path("seen").read_text().splitlines()) == {"16 6 255.0", "8 4 0.0"}
    assert json.loads(done.stdout)["test_score"] == 1
