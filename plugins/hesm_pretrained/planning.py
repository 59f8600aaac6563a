"""Narrows the space to the backbones and sizes that a run's time and limits allow."""

import math
from contextlib import suppress
from typing import Any

import torch
from torch import nn

from hesm.core import InputError
from hesm.data import Shape
from hesm.nn import Brief, Unavailable
from hesm.training import Device
from hesm_pretrained import hub
from hesm_pretrained.architecture import INNER_PERCENTS, Subnetwork
from hesm_pretrained.backbone import SIDE_STEP, Backbone
from hesm_pretrained.costs import estimate_cost, nominal_seconds
from hesm_pretrained.network import FROZEN_SHARE, frozen_layers
from hesm_pretrained.options import SIZES, name_of
from hesm_pretrained.space import PretrainedSpace

UPSCALED_SIZE = 128  # smaller images may be enlarged to this, since backbones need the room
SMALLEST_SIZE = 64  # unless a limit calls for less
USEFUL_SIZE = 96  # a backbone that is too slow for this is left to the faster ones
SEARCHED_SIZES = 3  # of a convolutional network
# One pass over the images may take this share of the run. A transformer needs only one.
PASS_SHARE, TRANSFORMER_PASS_SHARE = 0.12, 0.45
PROBE_SHARE, TRANSFORMER_PROBE_SHARE = 0.04, 0.1  # of the run, at most, goes to one probe
# That pass has at most so many training images. A network learns from all that it has time for.
PASS_IMAGES, TRANSFORMER_PASS_IMAGES = 2500, 1000
PROBE_IMAGES_PER_SECOND, MIN_PROBE_IMAGES, MAX_PROBE_IMAGES = 1.75, 400, 4000
MIN_PROBE_IMAGES_PER_CLASS = 8
MAX_VALIDATION_IMAGES = 1000  # that a tuned network is scored on
TEACHER_SHARE = 0.2  # of the run, at most, goes to a teacher's pass over the training images
SHORT_RUN_SECONDS, SHORT_RUN_FROZEN_SHARE = 200, 0.73  # there, more steps beat more tuned blocks
TIE_COST = 0.6  # passes for each image, to settle near ties in fp32 after a pass in 16 bits
TIMED_SIZE, TIMED_SECONDS = 128, 0.05  # the nominal time of the batch that is timed
PEAK_FLOPS = 2e11  # a second; no single thread of ONNX Runtime is faster


def plan_options(space: PretrainedSpace, brief: Brief) -> dict[str, Any]:
    options = space.options
    if only := brief.architecture:
        source = space.sources.get(only.backbone, only.backbone)
        _fetch([source], brief, are_needed=True)
        return {"backbones": [source], "sizes": [only.size], "frozen": options.frozen}
    sizes = sorted(options.sizes or _sizes(brief))
    sources = list(options.backbones)
    if options.backbone_sizes is None and brief.limits:
        sources = _within_limits(space, brief, sizes[0])
    teacher, teacher_size = _choose_teacher(space, brief, sizes)
    sources = _fetch(sources, brief, are_needed="backbones" in options.model_fields_set)
    teaching = {}
    if teacher:
        with suppress(Unavailable):
            _fetch([teacher], brief, are_needed=bool(options.teacher))
            teaching = {"teacher": teacher, "teacher_size": teacher_size}
    probe_images = options.probe_images or _probe_images(brief)
    searched = options.backbone_sizes
    if searched is None:
        backbones = {name_of(each): space.backbone(name_of(each), True) for each in sources}
        sides = {
            name: _affordable_side(each, brief, probe_images) for name, each in backbones.items()
        }
        if "backbones" not in options.model_fields_set:
            useful = max(min(USEFUL_SIZE, sizes[-1]), sizes[0])
            least = min(useful, max(sides.values()))  # the fastest always stays
            sources = [each for each in sources if sides[name_of(each)] >= least]
        # Sizes that the user has asked for are searched however slow they are.
        searched = {
            name: options.sizes or tuple(_sizes_up_to(sides[name], sizes, backbones[name], brief))
            for name in map(name_of, sources)
        }
    return {
        "backbones": sources,
        "sizes": sizes,
        "backbone_sizes": searched,
        "prune": _has_time_to_shrink(brief) if options.prune is None else options.prune,
        "probe_images": probe_images,
        "frozen": _frozen_share(brief) if options.frozen is None else options.frozen,
        "distil": options.distil,
    } | teaching


def _has_time_to_shrink(brief: Brief) -> bool:
    """Pruning and a teacher serve a limit, but pay only if a long tuning follows."""
    return bool(brief.limits) and not (brief.by_clock and _is_short(brief))


def _is_short(brief: Brief) -> bool:
    return brief.device.place.type == "cpu" and brief.seconds < SHORT_RUN_SECONDS


def _frozen_share(brief: Brief) -> float:
    return SHORT_RUN_FROZEN_SHARE if _is_short(brief) else FROZEN_SHARE


def _probe_images(brief: Brief) -> int:
    by_time = round(min(PROBE_IMAGES_PER_SECOND * brief.seconds, MAX_PROBE_IMAGES))
    return max(by_time, fewest_probe_images(brief.context.classes))


def fewest_probe_images(classes: int) -> int:
    return max(MIN_PROBE_IMAGES, MIN_PROBE_IMAGES_PER_CLASS * classes)


def tie_cost(device: Device) -> float:
    return 0.0 if device.dtype == torch.float32 else TIE_COST


def _choose_teacher(
    space: PretrainedSpace, brief: Brief, sizes: list[int]
) -> tuple[str, int] | tuple[None, None]:
    """Under a limit, the largest backbone, at a size at which it sees all the images in time."""
    options = space.options
    is_wanted = options.teacher or (_has_time_to_shrink(brief) and not options.backbone_sizes)
    if not (options.distil and is_wanted):
        return None, None
    source = options.teacher or max(
        options.backbones, key=lambda each: space.backbone(name_of(each)).parameter_count
    )
    if options.teacher_size:
        return source, options.teacher_size
    useful = [each for each in sizes if each >= USEFUL_SIZE] or sizes[-1:]
    seconds = TEACHER_SHARE * brief.seconds / brief.split_sizes[0]
    side = _side_within(space.backbone(source), brief, seconds)
    if side < useful[0] and not options.teacher:
        return None, None
    return source, _largest_size(side, useful)


def _sizes(brief: Brief) -> list[int]:
    context = brief.context
    if context.requested.height or context.requested.width:
        return [max(round(_side(context.with_size(math.inf).image)), SIZES[0])]
    smallest = SIZES[0] if _must_be_fast(brief) else SMALLEST_SIZE
    largest = max(1.1 * _side(context.native), UPSCALED_SIZE)
    return [size for size in SIZES if smallest <= size <= largest]


def _sizes_up_to(side: float, sizes: list[int], backbone: Backbone, brief: Brief) -> list[int]:
    """Larger images are nearly always better, so small ones are tried only to meet a limit."""
    affordable = [each for each in sizes if each <= side] or sizes[:1]
    if _must_be_fast(brief):
        return affordable
    if backbone.is_transformer:  # there is time for one pass only
        return [_largest_size(side, sizes)]
    return affordable[-SEARCHED_SIZES:]


def _largest_size(side: float, sizes: list[int]) -> int:
    """It may lie between two of the `sizes`."""
    return min(max(int(side) // SIDE_STEP * SIDE_STEP, sizes[0]), sizes[-1])


def _must_be_fast(brief: Brief) -> bool:
    return bool(brief.limits.keys() & {"flops", "latency"})


def _side(shape: Shape) -> float:
    return math.sqrt(shape.height * shape.width)


def _within_limits(space: PretrainedSpace, brief: Brief, size: int) -> list[str]:
    """The backbones whose smallest network may fit. The others need not be downloaded."""
    most_params = brief.limits.get("params", math.inf)
    most_flops = brief.limits.get("flops", math.inf)
    most_flops = min(most_flops, PEAK_FLOPS * brief.limits.get("latency", math.inf))
    costs = {}
    for name, source in space.sources.items():
        backbone = space.backbone(name)
        smallest = Subnetwork(name, size, backbone.cuts[0], inner=INNER_PERCENTS[0])
        # A transformer sees too little of an image that has only a few patches.
        side = max(size, USEFUL_SIZE) if backbone.is_transformer else size
        shape = backbone.input(side, brief.context.native)
        costs[source] = estimate_cost(backbone, smallest, shape, brief.context.classes)
    fitting = [
        x for x, cost in costs.items() if cost.params <= most_params and cost.flops <= most_flops
    ]
    if not fitting:
        params, flops = min(costs.values())
        raise Unavailable(
            f"No part of a pretrained network fits the limits: the smallest has {params:,} "
            f"parameters and {flops:,} FLOPs."
        )
    return fitting


def _fetch(sources: list[str], brief: Brief, are_needed: bool) -> list[str]:
    """Those whose weights are on this machine, or could be downloaded."""
    try:
        for source in (each for each in sources if not hub.local_weights(each)):
            size = hub.download_size(source)
            text = f"Downloading {source} ({size / 1e6:,.0f} MB) from the Hugging Face hub, once."
            with brief.downloading(text):
                hub.download(source)
    except Unavailable as error:
        sources = [each for each in sources if hub.local_weights(each)]
        if are_needed:
            raise InputError(f"{error} Connect once, or give a folder as the backbone.") from error
        if not sources:
            raise
        brief.note(f"{error} So this run searches only the backbones that are in the cache.")
    return sources


def _affordable_side(backbone: Backbone, brief: Brief, probe_images: int) -> float:
    train, validation, test = brief.split_sizes
    share, most, probe_share = PASS_SHARE, PASS_IMAGES, PROBE_SHARE
    if backbone.is_transformer:
        share, most = TRANSFORMER_PASS_SHARE, TRANSFORMER_PASS_IMAGES
        probe_share = TRANSFORMER_PROBE_SHARE
    images = min(train, most) + min(validation, MAX_VALIDATION_IMAGES)
    passes = images + (1 + tie_cost(brief.device)) * test
    probed = min(probe_images, train + validation)
    seconds = brief.seconds * min(share / passes, probe_share / probed)
    return _side_within(backbone, brief, seconds)


def _side_within(backbone: Backbone, brief: Brief, allowed: float) -> float:
    """Of an image that the whole backbone takes in so many seconds."""
    shape = backbone.input(TIMED_SIZE, brief.context.native)
    whole = Subnetwork("", TIMED_SIZE, len(backbone.blocks))
    seconds = sum(nominal_seconds(backbone, whole, shape, brief.device.place.type))
    if brief.by_clock:
        count = min(math.ceil(TIMED_SECONDS / seconds), 64)
        seconds = _time_one_image(
            frozen_layers(backbone, whole, shape, brief.device), shape, count, brief.device
        )
    return _side(shape) * math.sqrt(allowed / seconds)


@torch.inference_mode()
def _time_one_image(layers: nn.Module, shape: Shape, count: int, device: Device) -> float:
    images = torch.zeros(count, *shape, device=device.place, dtype=device.dtype).permute(0, 3, 1, 2)
    passes = []
    for _ in range(3):  # the first prepares the kernels
        began = device.clock()
        layers(images)
        passes.append(device.clock() - began)
    return min(passes) / count
