"""How unlike the measured architectures a candidate is.

Trees, and regressors without a standard deviation, are as sure far from their data as within it.
A bonus for distance keeps a search with them from circling its first leader.
"""

import numpy as np

from hesm.core.records import Array


def distance_from_measured(candidates: Array, measured: Array) -> Array:
    """The distance to the nearest measured row, in units of the usual distance between those."""
    centre, width = measured.mean(axis=0), np.ptp(measured, axis=0).clip(min=1)
    candidates, measured = (candidates - centre) / width, (measured - centre) / width
    squared = (candidates**2).sum(axis=1)[:, None] + (measured**2).sum(axis=1)
    squared -= 2 * candidates @ measured.T
    return np.sqrt(squared.min(axis=1).clip(min=0) / (2 * measured.var(axis=0).sum() or 1))
