"""Chooses among a space's sizes: the largest that suits the time and the limits."""

import statistics
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from hesm.core import Architecture, InputError, derive_rng
from hesm.measurers.images.costs import CostModel
from hesm.measurers.images.limits import Limits
from hesm.nn import Context, TrainableSpace, Unavailable

SAMPLE_SIZE = 9


def choose_size(
    space: TrainableSpace[Any],
    context: Context,
    limits: Mapping[str, float],
    is_affordable: Callable[[Architecture, Context], bool],
) -> tuple[Context, Architecture]:
    """The size, and a typical architecture that is likely to be within the limits at that size."""
    sizes = space.size_ladder(context)
    while True:  # images may be too small for the network, or it may accept only one size
        context, *sizes = sizes
        try:
            typical = typical_architecture(space, context)
            break
        except InputError:
            if not sizes:
                raise
    with suppress(InputError):
        for larger in sizes:
            if larger != context and not is_affordable(typical, larger):
                break
            context = larger
    return _shrink_to_limits(space, context, limits, typical)


def typical_architecture(space: TrainableSpace[Any], context: Context) -> Architecture:
    """The one with the median FLOPs, of some random ones that can be built."""
    costs, rng = CostModel(space, context, times_latency=False), derive_rng(0, "typical")
    counted: list[tuple[float, int, Architecture]] = []
    errors = []
    for architecture in (space.sample(rng) for _ in range(SAMPLE_SIZE)):
        try:
            counted.append((costs.estimate(architecture)["flops"], len(counted), architecture))
        except Exception as error:
            errors.append((space.format(architecture), error))
    if not counted:
        text, cause = errors[0]
        reason = cause if isinstance(cause, InputError) else f"{type(cause).__name__}: {cause}"
        raise InputError(f"Cannot build the network for {text}. {reason}") from cause
    return statistics.median_high(counted)[-1]


def _shrink_to_limits(
    space: TrainableSpace[Any], context: Context, bounds: Mapping[str, float], typical: Architecture
) -> tuple[Context, Architecture]:
    def limits_at(size: Context) -> Limits:
        return Limits(bounds, CostModel(space, size, "latency" in bounds))

    limits = limits_at(context)
    excesses = limits.excesses(typical) if bounds else {}
    with suppress(InputError):  # the network does not run on smaller images
        while excesses and (smaller := space.shrink(context, set(excesses) == {"params"})):
            excesses = (smaller_limits := limits_at(smaller)).excesses(typical)
            context, limits = smaller, smaller_limits
    if not excesses:
        return context, typical
    smallest = limits.make_cheaper(typical, derive_rng(0, "smallest"), until_it_fits=False)
    if excesses := limits.excesses(smallest):
        description = space.network(smallest, context).description
        raise Unavailable(
            f"No network fits the limits. The smallest ({description}) has "
            f"{' and '.join(excesses.values())}."
        )
    return context, limits.make_cheaper(typical, derive_rng(0, "smallest"))
