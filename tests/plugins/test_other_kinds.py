"""A third party's source, export format and space, each found through its entry point."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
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


@hesm.hookimpl
def hesm_register(register):
    register("source", "stack", "mine:Stack")
    register("exporter", "txt", "mine:Text")
    register("space", "varied", "mine:Varied")


class Stack(Source):
    def read_path(self, path):
        if path.suffix == ".stack":
            images = np.fromfile(path, np.uint8).reshape(-1, 12, 12, 3)
            return from_arrays(str(path), {Split.TRAIN: (images, np.arange(60) // 20)})


class Text(Exporter):
    def write(self, classifier, card, path):
        path.write_text(" ".join(card.classes))
        return classifier.logits


def probe(task, network, effort, seed):
    network[:-1].requires_grad_(False)
    with open("probes", "a") as file:
        print(task.loader.data.shape.height, task.recipe.batch_size, task.loader.mean[0],
              network[0].weight.max().item(), file=file)
    return task.train(network, effort, seed)


class Varied(Example):
    stages = Stage("probe", 1, epochs=1, fit=probe), Stage("tuning", 1, entrants=1, epochs=8)

    def network(self, architecture, context):
        spec, is_large = super().network(architecture, context), architecture[0] % 2
        shape = spec.build()[0].weight.shape
        start = torch.rand(shape, generator=torch.Generator().manual_seed(0)).clamp(max=0.25)
        return replace(
            spec,
            input=spec.input._replace(height=16 if is_large else 8),
            recipe=context.recipe.with_defaults(batch_size=6 if is_large else 4),
            mean=[1.0 if is_large else 0.0],
            std=[0.5],
            weights=lambda: {"0.weight": start},
        )
"""


def test_size_recipe_normalisation_and_weights_belong_to_each_architecture(tmp_path):
    run, images = with_packages(tmp_path, {"mine": PLUGIN}), colour_arrays(20)[0]
    images.tofile("colours.stack")
    flags = ["--data=colours.stack", "--space=varied", "--trials=8", "--out=a", "--no-tracking"]
    done = run("run", *flags, "--json")
    assert done.returncode == 0, done.stderr
    assert set(Path("probes").read_text().splitlines()) == {"16 6 255.0 0.25", "8 4 0.0 0.25"}
    assert [row["stage"] for row in trial_rows("a")] == ["probe"] * 8 + ["tuning"]

    result = json.loads(done.stdout)
    height = 16 if result["best"]["architecture"].split("|")[0] in ("16", "64") else 8
    assert (result["image_size"], result["test_score"]) == ([height, 12], 1)
    resized = np.array([Image.fromarray(each).resize((12, height)) for each in images[::20]])
    (logits,) = onnxruntime.InferenceSession("a/model.onnx").run(None, {"images": resized})
    assert logits.argmax(axis=1).tolist() == [0, 1, 2]

    assert run("export", "a", "--output=model.txt").returncode == 0
    assert Path("model.txt").read_text() == "0 1 2"
