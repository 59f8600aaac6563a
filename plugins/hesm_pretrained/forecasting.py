"""The error that a search would end with, from the probes that it would begin with."""

from collections.abc import Callable, Iterator

from hesm.nn import Brief, Cost, NetworkSpec
from hesm.training import BatchLoader
from hesm_pretrained.architecture import Subnetwork
from hesm_pretrained.probing import probe_subnetwork
from hesm_pretrained.space import PretrainedSpace

KEPT_ERROR = 0.6  # the share of a probe's error that is left after the search and the tuning


def forecasts(
    space: PretrainedSpace, loader_at: Callable[[NetworkSpec], BatchLoader], brief: Brief
) -> Iterator[float]:
    """The space remembers the features, so a search that follows gets these probes for free."""
    for first in space.first_candidates():
        part = _largest_part(space, first, brief)
        loader = loader_at(space.network(part, brief.context))
        yield KEPT_ERROR * (1 - probe_subnetwork(space, part, loader).score)


def _largest_part(space: PretrainedSpace, whole: Subnetwork, brief: Brief) -> Subnetwork:
    """That is within the limits or, if there is none, the smallest."""

    def cost(part: Subnetwork) -> Cost:
        estimate = space.network(part, brief.context).estimate
        assert estimate
        return estimate()

    sizes = [each for each in space.sizes_of(whole.backbone) if each <= whole.size]
    cuts = [each for each in space.backbone(whole.backbone).cuts if each <= whole.blocks]
    parts = [whole._replace(size=size, blocks=cut) for size in sizes for cut in cuts]
    fitting = [each for each in parts if brief.may_fit(cost(each))]
    return max(fitting, key=cost, default=parts[0])
