"""The error that a search would end with, from the probes that it would begin with."""

from collections.abc import Callable, Iterator
from itertools import product

from hesm.nn import Brief, Cost, NetworkSpec
from hesm.probes import scaled_error
from hesm.training import BatchLoader
from hesm_pretrained.architecture import POOLINGS, Subnetwork
from hesm_pretrained.probing import probe_subnetwork
from hesm_pretrained.space import PretrainedSpace

KEPT_ERROR = 0.5  # the share of a probe's error, if small, that the search and the tuning leave


def forecasts(
    space: PretrainedSpace, loader_at: Callable[[NetworkSpec], BatchLoader], brief: Brief
) -> Iterator[float]:
    """The space remembers the features, so a search in this process need not repeat the work."""
    for first in space.first_candidates():
        part = _largest_part(space, first, brief)
        loader = loader_at(space.network(part, brief.context))
        error = 1 - probe_subnetwork(space, part, loader).score
        yield scaled_error(error, brief.context.classes, KEPT_ERROR)


def _largest_part(space: PretrainedSpace, whole: Subnetwork, brief: Brief) -> Subnetwork:
    """The one with the most FLOPs within the limits or, if there is none, the smallest."""

    def cost(part: Subnetwork) -> Cost:
        estimate = space.network(part, brief.context).estimate
        assert estimate
        return estimate()

    sizes = [each for each in space.sizes_of(whole.backbone) if each <= whole.size]
    cuts = [each for each in space.backbone(whole.backbone).cuts if each <= whole.blocks]
    parts = [
        whole._replace(size=size, blocks=cut, pooling=pooling)
        for size, cut, pooling in product(sizes, cuts, POOLINGS)
    ]
    fitting = [each for each in parts if brief.may_fit(cost(each))]
    return max(fitting, key=lambda each: cost(each).flops, default=parts[0])
