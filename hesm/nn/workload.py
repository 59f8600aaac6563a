"""An estimate of the time of a training step that needs no clock."""

from typing import NamedTuple

# The seconds that a step takes for each layer, activation, FLOP and weight. The CPUs' are fitted to
# two cores. The GPU's are a guess that no GPU has checked.
NOMINAL_SECONDS = {
    "cpu": (2.1e-4, 9e-10, 3e-12, 1e-8),  # with bf16
    "cpu (fp32)": (2.1e-4, 7e-10, 1.65e-11, 2.9e-8),
    "cuda": (2.5e-5, 8e-12, 2e-14, 1e-10),
}


class Workload(NamedTuple):
    """Of a network's forward pass on one image."""

    layers: int
    activations: int  # the values in the outputs of all the layers
    flops: int
    weights: int = 0  # that Muon updates, if they are enough to matter

    def step_seconds(self, batch_size: int, device: str = "cpu") -> float:
        """`device` is a key of `NOMINAL_SECONDS`."""
        layer, activation, flop, weight = NOMINAL_SECONDS[device]
        one_image = activation * self.activations + flop * self.flops
        return layer * self.layers + weight * self.weights + batch_size * one_image
