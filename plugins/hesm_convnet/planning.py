"""Sizes the first candidate to a run's images, time and limits. The search goes on from there."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from hesm.nn import Brief, Cost, NetworkSpec
from hesm.training import MIN_WINNER_STEPS, timed_step_seconds
from hesm_convnet.architecture import (
    MAX_STAGES,
    MIN_STAGES,
    SIZES,
    WIDTHS,
    Convnet,
    ConvStage,
    nearest,
    parse_convnet,
)
from hesm_convnet.geometry import count_cost, workload
from hesm_convnet.recipe import batch_size_for
from hesm_convnet.space import ConvnetSpace

# Time is best spent on a network that gets to see so many images for each FLOP of its own.
IMAGES_PER_FLOP = 1.8e-3
MAX_EPOCHS = 60  # with time for more, a larger network is the better use of it
LARGE_PARAMS = 4_000_000  # the first candidate grows no further, once it has these
LATENCY_SHARE = 0.85  # of a limit, is aimed at; timings wander
SMALL_SIDE = 40  # smaller images keep their size, and a stem of stride 1
SIDE_PER_ROOT_WIDTH = 14  # larger images grow with the first stage's width
LAST_SIDE = 4  # stages are added until the feature map is about this small
# The stages' widths, as multiples of the first. Even ones do more work with fewer parameters.
GROWING, EVEN = (1, 2.5, 4, 5, 6, 6), (1, 1.3, 1.5, 1.5, 1.5, 1.5)
FIRST_WIDTHS = [2 ** (step / 8) for step in range(8, 62)]
SIZE_RANGE = 1.6  # sizes are searched up to this factor from the first candidate's


def plan_options(space: ConvnetSpace, brief: Brief) -> dict[str, Any]:
    options = space.options
    if brief.is_resumed:
        return options.model_dump()
    sizes: tuple[int, ...]
    if only := brief.architecture:  # as in `hesm train`, where any options are an earlier run's
        given, sizes, epochs, seconds = only, (only.size,), brief.epochs, brief.seconds
    else:
        given, sizes = options.start and parse_convnet(options.start), options.sizes or ()
        epochs, seconds = brief.epochs or options.epochs, brief.seconds * space.stages[-1].share
    planner = Planner(brief, seconds, sorted(sizes or _sizes(brief)))
    if brief.by_clock:
        planner.time(given or planner.suited_network())
    if "latency" in brief.limits and brief.time_latency and not given:
        planner.time_latency(brief.time_latency)
    start = given or planner.suited_network()
    if brief.by_clock:
        brief.check_time(MIN_WINNER_STEPS * seconds / planner.steps(start))
    if given and not (only or planner.is_within_limits(given)):
        brief.note("space.start seems to be over the limits. If it is, smaller ones are tried.")
    near = [x for x in planner.sizes if 1 / SIZE_RANGE <= x / start.size <= SIZE_RANGE]
    return {
        "start": str(start),
        "sizes": sizes or near or [start.size],
        "epochs": epochs or float(f"{planner.images_seen(start) / brief.split_sizes[0]:.3g}"),
    }


class Planner:
    """For a winner that trains for so many `seconds`."""

    def __init__(self, brief: Brief, seconds: float, sizes: Sequence[int]) -> None:
        self.sizes = tuple(sizes)
        self._brief, self._nominal_seconds = brief, seconds
        self._full_context = brief.context.with_size(math.inf)
        self._image = self._full_context.image

    def time(self, convnet: Convnet) -> None:
        """Correct the nominal times by this network's real one."""
        context, device = self._brief.context.with_size(convnet.size), self._brief.device
        recipe = context.recipe.with_defaults(batch_size=self._batch_size(convnet), small_start=0.0)
        timed = timed_step_seconds(ConvnetSpace(), convnet, replace(context, recipe=recipe), device)
        nominal = workload(convnet, context.image).step_seconds(recipe.batch_size, device.kind)
        self._nominal_seconds *= nominal / timed

    def time_latency(self, timer: Callable[[NetworkSpec], float]) -> None:
        """Turn the limit on latency into one on FLOPs, at this machine's speed."""
        brief, others = self._brief, dict(self._brief.limits)
        allowed, most_flops = LATENCY_SHARE * others.pop("latency"), others.get("flops", math.inf)
        for _ in range(2):  # the speed depends on the network's size
            convnet = self.suited_network()
            seconds = timer(ConvnetSpace().network(convnet, self._full_context))
            flops = min(allowed / seconds * self._cost(convnet).flops, most_flops)
            self._brief = replace(brief, limits=others | {"flops": flops})

    def steps(self, convnet: Convnet) -> float:
        work, size = workload(convnet, self._image), self._batch_size(convnet)
        return self._nominal_seconds / work.step_seconds(size, self._brief.device.kind)

    def images_seen(self, convnet: Convnet) -> float:
        return self.steps(convnet) * self._batch_size(convnet)

    def suited_network(self) -> Convnet:
        """The largest plain network that is within the limits, and would see enough images."""
        *_, largest = networks = self._affordable(GROWING)
        if self.is_within_limits(largest):
            return largest
        if "params" in self._brief.limits:
            networks += self._affordable(EVEN)
        narrowest = (_plain_network(size, EVEN, FIRST_WIDTHS[0]) for size in self.sizes)
        fitting = [*filter(self.is_within_limits, networks)]
        fitting = fitting or [*filter(self.is_within_limits, narrowest)] or networks[:1]
        return max(fitting, key=lambda each: self._cost(each).flops)

    def _affordable(self, growth: Sequence[float]) -> list[Convnet]:
        first, *others = self._ladder(growth)
        return [first, *(x for x in others if self.images_seen(x) >= self._wanted_images(x))]

    def _ladder(self, growth: Sequence[float]) -> Iterator[Convnet]:
        for width in FIRST_WIDTHS:
            size = nearest(self.sizes, max(SIDE_PER_ROOT_WIDTH * width**0.5, SMALL_SIDE))
            yield (network := _plain_network(size, growth, width))
            if self._cost(network).params > LARGE_PARAMS:
                return

    def _batch_size(self, convnet: Convnet) -> int:
        size = batch_size_for(self._wanted_images(convnet), self._brief.split_sizes[0])
        return self._brief.context.recipe.with_defaults(batch_size=size).batch_size

    def _wanted_images(self, convnet: Convnet) -> float:
        by_size = IMAGES_PER_FLOP * self._cost(convnet).flops
        return min(by_size, MAX_EPOCHS * self._brief.split_sizes[0])

    def is_within_limits(self, convnet: Convnet) -> bool:
        return self._brief.may_fit(self._cost(convnet))

    def _cost(self, convnet: Convnet) -> Cost:
        return count_cost(convnet, self._image, self._brief.context.classes)


def _plain_network(size: int, growth: Sequence[float], width: float) -> Convnet:
    stem = 1 if size <= SMALL_SIDE else 2 if size <= 128 else 4
    count = min(max(round(math.log2(size / stem / LAST_SIDE)), MIN_STAGES), MAX_STAGES)
    stages = (ConvStage(nearest(WIDTHS, width * each)) for each in growth[:count])
    return Convnet(size, stem, tuple(stages), shortcuts=True, pooling="mean")


def _sizes(brief: Brief) -> list[int]:
    context = brief.context
    own = math.ceil(math.sqrt(math.prod(context.with_size(math.inf).image[:2])))
    if context.requested.height or context.requested.width:
        return [own]
    return [each for each in SIZES if each < own] + [own] * (own <= SIZES[-1])
