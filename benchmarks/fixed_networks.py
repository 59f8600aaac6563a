"""A fixed network, trained from scratch by a short torch script. `scratch.py` runs it.

It learns from all of DATA/train, of 32 × 32 colour images, and prints its accuracy on DATA/test.
The plain network and the recipe follow Keller Jordan's airbench.
"""

import json
import time
from pathlib import Path
from statistics import median

BEGAN = time.monotonic()  # a script pays for its imports, as hesm does

import click  # noqa: E402
import torch  # noqa: E402
from common import DARTS_V2, read_folder  # noqa: E402
from torch import nn  # noqa: E402

BATCH_SIZE, SHIFT = 256, 2
MIN_STEPS = 5  # the first are too slow to plan by
KERNEL_RATE, KERNEL_MOMENTUM, OTHER_RATE = 0.2, 0.7, 0.01
HAS_BF16 = torch.cpu.get_capabilities().get("avx512_bf16", False)


def plain_network(images, classes):
    patches = nn.functional.unfold(images[:1000], 2).mT.flatten(0, 1)
    variances, components = torch.linalg.eigh(patches.T.cov())
    whitening = (components / (variances + 5e-4).sqrt()).T.reshape(12, 3, 2, 2)
    stem = nn.Conv2d(3, 24, 2, bias=False).requires_grad_(False)
    stem.weight.copy_(torch.cat([whitening, -whitening]))
    layers = [stem, nn.ReLU()]
    for inputs, width in ((24, 64), (64, 128), (128, 128)):
        for before, pooling in ((inputs, [nn.MaxPool2d(2)]), (width, [])):
            convolution = nn.Conv2d(before, width, 3, padding=1, bias=False)
            nn.init.dirac_(convolution.weight.data[:before])
            layers += [convolution, *pooling, nn.BatchNorm2d(width, momentum=0.4), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(128, classes))


def resnet(images, classes):
    from peers import ResNet

    from hesm.cells import Stack

    return ResNet(32, Stack(3, 32, classes), torch.initial_seed())


def nni_darts(images, classes):
    from peers import nni_network

    from hesm.cells import Stack
    from hesm_darts.space import DartsSpace

    return nni_network(DartsSpace(), DartsSpace().parse(DARTS_V2), Stack(8, 16, classes))


NETWORKS = {"plain": plain_network, "resnet": resnet, "nni": nni_darts}


@torch.no_grad()
def muon_step(kernel, mean, rate):
    update = kernel.grad.lerp(mean.lerp_(kernel.grad, 1 - KERNEL_MOMENTUM), KERNEL_MOMENTUM)
    update = update.flatten(1).to(torch.bfloat16 if HAS_BF16 else torch.float32)
    update /= update.norm() + 1e-7
    for _ in range(3):
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
    kernel *= len(kernel) ** 0.5 / kernel.norm()
    kernel -= rate * update.reshape(kernel.shape)


def batches(images, labels):
    padded = nn.functional.pad(images, [SHIFT] * 4, mode="reflect")
    while True:
        for batch in torch.randperm(len(images)).split(BATCH_SIZE)[:-1]:
            y, x = torch.randint(2 * SHIFT + 1, (2,)).tolist()
            crops = padded[batch, :, y : y + 32, x : x + 32]
            crops[::2] = crops[::2].flip(3)
            yield crops, labels[batch]


def logits(network, images):
    with torch.autocast("cpu", enabled=HAS_BF16):
        return network(images.contiguous(memory_format=torch.channels_last)).float()


def train(network, images, labels, test_count, deadline):
    """It stops in time for the test, where an image takes a third as long as in training."""
    weights = [each for each in network.parameters() if each.requires_grad]
    means = {x: torch.zeros_like(x) for x in weights if x.ndim == 4 and x.shape[1] > 1}
    adam = torch.optim.Adam([each for each in weights if each not in means], fused=True)
    began, left, step_seconds = time.monotonic(), 1.0, []
    for batch, truth in batches(images, labels):
        started = time.monotonic()
        network.zero_grad()
        nn.functional.cross_entropy(logits(network, batch), truth, label_smoothing=0.2).backward()
        adam.param_groups[0]["lr"] = OTHER_RATE * left
        adam.step()
        for kernel, mean in means.items():
            muon_step(kernel, mean, KERNEL_RATE * left)
        step_seconds.append(time.monotonic() - started)
        if len(step_seconds) >= MIN_STEPS:
            testing = median(step_seconds[-20:]) / BATCH_SIZE * test_count / 3
            left = 1 - (time.monotonic() - began) / max(deadline - began - testing, 1e-3)
        if left <= 0:
            return


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(NETWORKS))
@click.argument("data", type=Path)
@click.option("--seconds", default=600)
@click.option("--seed", default=0)
def main(name, data, seconds, seed):
    torch.manual_seed(seed)
    (images, labels), (test, truth) = (read_folder(data / x, 32) for x in ("train", "test"))
    images, test = ((each - 120.0) / 63 for each in (images, test))
    network = NETWORKS[name](images, int(labels.max()) + 1).to(memory_format=torch.channels_last)
    train(network.train(), images, labels, len(truth), BEGAN + seconds)
    with torch.no_grad():
        guesses = torch.cat([logits(network.eval(), x).argmax(dim=1) for x in test.split(128)])
    print(json.dumps({"accuracy": (guesses == truth).float().mean().item()}))


if __name__ == "__main__":
    main()
