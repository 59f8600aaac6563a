"""From a network specification to a module that is known to run, and to its cost."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from hesm.core import InputError
from hesm.data import Shape
from hesm.nn.spec import Cost, NetworkSpec


def build_network(spec: NetworkSpec, classes: int, seed: int = 0) -> nn.Module:
    """A new module on the CPU, in evaluation mode. torch's global generator is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = spec.build()
        if not isinstance(network, nn.Module):
            raise InputError(f"Expected a torch.nn.Module as the network, but got {network!r}.")
        network.cpu().eval()
        try:
            _set_layout(network, torch.channels_last)
            check_logits(network, spec.input, classes)
        except InputError:
            # The layout that is twice as fast does not suit all modules: `Tensor.view` fails on it.
            _set_layout(network, torch.contiguous_format)
            network.register_forward_pre_hook(_in_usual_layout)
            check_logits(network, spec.input, classes)
    return network


@torch.no_grad()
def check_logits(network: nn.Module, shape: Shape, classes: int) -> None:
    """Run the network on two images, which also gives any lazy layers their weights."""
    images = blank_images(shape, count=2)
    expected = (
        f"The network must map images of the shape (N, C, H, W) = {tuple(images.shape)} to logits "
        f"of the shape (N, classes) = (2, {classes}), but it"
    )
    try:
        logits = network(images)
    except Exception as error:
        raise InputError(
            f"{expected} raised {type(error).__name__}: {str(error).rstrip('.')}. If it needs "
            "another size of image, set network.height and network.width."
        ) from error
    if not isinstance(logits, Tensor):
        raise InputError(f"{expected} returned a {type(logits).__name__}, not a tensor.")
    if logits.shape != (2, classes):
        raise InputError(f"{expected} returned the shape {tuple(logits.shape)}.")


def count_cost(spec: NetworkSpec, classes: int) -> Cost:
    network = build_network(spec, classes)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(blank_images(spec.input))
    return Cost(sum(each.numel() for each in network.parameters()), counter.get_total_flops())


def blank_images(shape: Shape, count: int = 1) -> Tensor:
    """A batch in the layout that training uses: channels-last."""
    return torch.zeros(count, *shape).permute(0, 3, 1, 2)


def _set_layout(network: nn.Module, layout: torch.memory_format) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and not nn.parameter.is_lazy(layer.weight):
            layer.to(memory_format=layout)


def _in_usual_layout(network: nn.Module, inputs: Any) -> Tensor:
    return inputs[0].clone(memory_format=torch.contiguous_format)
