"""What a space may know of a run before its images are decoded."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from hesm.core import Architecture, InputError
from hesm.nn.spec import Context, Cost, NetworkSpec

ONNX_FLOPS_PER_SECOND = 3e10  # on one thread, to estimate latency


class Unavailable(InputError):
    """A space cannot serve this run. If the user did not name the space, the next is tried."""


@dataclass(frozen=True)
class Brief:
    """The facts of a run, from which a space may narrow its choices.

    Attributes:
        context: The images' shape and classes, and the user's settings.
        split_sizes: About how many images there are for training, validation and the test.
        seconds: How long all the stages may take together.
        by_clock: Whether those are real seconds, as under `--time`. If not, nothing may be timed,
            so that the run can be repeated exactly.
        limits: The highest allowed `params`, `flops` and `latency`, for those that have one.
        device: The `hesm.training.Device` to train on.
        downloading: Call it with a line for the user, and download in its `with` block. That time
            is not taken from the run's.
        note: Tells the user something, and keeps it in the result.
        architecture: The only one that is wanted, as in `hesm train`. None in a search.
        epochs: The length of the last training, if the user has set it.
        check_time: Under `--time`, call it with the seconds of the shortest useful training. If
            they do not fit, it refuses the run, or notes a small overrun.
        is_resumed: Whether the space's options are those that this same run has stored.
        time_latency: Exports a network, and gives the seconds that it takes for one image.
    """

    context: Context
    split_sizes: Sequence[int]
    seconds: float
    by_clock: bool
    limits: Mapping[str, float]
    device: Any
    downloading: Callable[[str], AbstractContextManager[None]]
    note: Callable[[str], None]
    architecture: Architecture = None
    epochs: float | None = None
    check_time: Callable[[float], None] = lambda seconds: None
    is_resumed: bool = False
    time_latency: Callable[[NetworkSpec], float] | None = None

    def may_fit(self, cost: Cost) -> bool:
        """Whether a network is within the limits, by an estimate of its latency."""
        costs = cost._asdict() | {"latency": cost.flops / ONNX_FLOPS_PER_SECOND}
        return all(costs[name] <= most for name, most in self.limits.items())
