"""The short scripts that a good engineer would write, with timm alone. `photos.py` runs them.

Each learns from all of DATA/train, and prints its balanced accuracy on DATA/test.
"""

import json
import time
from pathlib import Path

BEGAN = time.monotonic()  # a recipe pays for its imports, as hesm does

import click  # noqa: E402
import timm  # noqa: E402
import torch  # noqa: E402
from common import read_folder  # noqa: E402
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV  # noqa: E402
from sklearn.metrics import balanced_accuracy_score  # noqa: E402
from torch import nn  # noqa: E402

MEAN, STD = (torch.tensor(x).view(3, 1, 1) for x in ((123.7, 116.3, 103.5), (58.4, 57.1, 57.4)))
BATCH_SIZE = 32
CUTS = {"small": (11, 128), "large": (13, 160)}  # the blocks of MobileNetV3, and the image's side


@torch.no_grad()
def outputs(network, images):
    return torch.cat([network((each - MEAN) / STD) for each in images.split(BATCH_SIZE)])


def cut_mobilenet(count):
    """Its frozen first half, and the rest with the next block's expansion and average pooling."""
    model = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True).eval()
    model.to(memory_format=torch.channels_last)
    blocks = [block for stage in model.blocks for block in stage]
    frozen = nn.Sequential(model.conv_stem, model.bn1, *blocks[: count // 2]).requires_grad_(False)
    ending = blocks[count].conv_pw, blocks[count].bn1, nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return frozen, nn.Sequential(*blocks[count // 2 : count], *ending)


def logistic_head(features, labels):
    norm = nn.BatchNorm1d(features.shape[1], affine=False).eval()
    norm.running_var, norm.running_mean = torch.var_mean(features, dim=0)
    fit = LogisticRegression(C=0.03, class_weight="balanced", max_iter=200)
    fit.fit(norm(features), labels)
    linear = nn.Linear(features.shape[1], len(fit.classes_))
    weight, bias = torch.tensor(fit.coef_).float(), torch.tensor(fit.intercept_).float()
    if len(weight) == 1:  # two classes share one row
        weight, bias = (torch.cat([-each, each]) / 2 for each in (weight, bias))
    linear.load_state_dict({"weight": weight, "bias": bias})
    return nn.Sequential(norm, linear)


def augmented(images):
    side = images.shape[-1]
    kept = int(side * (0.75 + 0.25 * torch.rand(())))
    corners = torch.randint(side - kept + 1, (len(images), 2)).tolist()
    crops = [
        each[:, y : y + kept, x : x + kept] for each, (y, x) in zip(images, corners, strict=True)
    ]
    crops = torch.stack([each.flip(2) if torch.rand(()) < 0.5 else each for each in crops])
    crops = crops.contiguous(memory_format=torch.channels_last)
    return (nn.functional.interpolate(crops, side, mode="bilinear") - MEAN) / STD


def fine_tune(frozen, tuned, images, labels, seconds):
    """Returns the number of images that it trained on."""
    optimizer = torch.optim.AdamW(tuned.train().parameters(), 2e-3, fused=True)
    odds, began, count = 1 / labels.bincount()[labels], time.monotonic(), 0
    while (done := (time.monotonic() - began) / seconds) < 1:
        optimizer.param_groups[0]["lr"] = 2e-3 * min(done / 0.1, (1 - done) / 0.9)
        batch = torch.multinomial(odds, BATCH_SIZE, replacement=True)
        logits = tuned(frozen(augmented(images[batch])))
        nn.functional.cross_entropy(logits, labels[batch], label_smoothing=0.1).backward()
        optimizer.step()
        optimizer.zero_grad()
        count += BATCH_SIZE
    return count


def tuned_mobilenet(data, seconds, blocks, side):
    (images, labels), (test_images, truth) = (
        read_folder(data / x, side) for x in ("train", "test")
    )
    frozen, tuned = cut_mobilenet(blocks)
    began = time.monotonic()
    tuned.append(logistic_head(outputs(frozen + tuned, images), labels))
    testing = (time.monotonic() - began) * len(truth) / len(labels)
    fine_tune(frozen, tuned, images, labels, seconds - (time.monotonic() - BEGAN) - testing)
    return truth, outputs((frozen + tuned).eval(), test_images).argmax(dim=1)


def dinov2_probe(data):
    model = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=168)
    has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16", False)

    def pooled(images):
        with torch.autocast("cpu", enabled=has_bf16):
            tokens = model.eval().forward_features(images).float()
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)

    (images, labels), (test_images, truth) = (read_folder(data / x, 168) for x in ("train", "test"))
    train, test = outputs(pooled, images), outputs(pooled, test_images)
    std, mean = torch.std_mean(train, dim=0)
    head = LogisticRegressionCV(
        Cs=[0.001, 0.01, 0.1], cv=3, class_weight="balanced", scoring="balanced_accuracy"
    )
    return truth, head.fit((train - mean) / std, labels).predict((test - mean) / std)


@click.command(help=__doc__)
@click.argument("recipe", type=click.Choice([*CUTS, "dinov2"]))
@click.argument("data", type=Path)
@click.option("--seconds", default=300)
@click.option("--seed", default=0)
def main(recipe, data, seconds, seed):
    torch.manual_seed(seed)
    is_probe = recipe == "dinov2"
    answers = dinov2_probe(data) if is_probe else tuned_mobilenet(data, seconds, *CUTS[recipe])
    print(json.dumps({"accuracy": balanced_accuracy_score(*answers)}))


if __name__ == "__main__":
    main()
