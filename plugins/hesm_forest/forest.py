"""A random forest (the paper's §2.3.3)."""

from typing import Any

import numpy as np
from pydantic import Field

from hesm.core import Array, Options, Surrogate

SPREAD_SHARE = 0.6  # the mean of the trees errs less than one tree does


class ForestOptions(Options):
    trees: int = Field(40, ge=1, le=100_000, description="Number of trees.")
    split_share: float = Field(0.1, gt=0, le=1, description="Share of features tried at a split.")
    structural: bool = Field(True, description="Use structural features beside the one-hot code.")


class RandomForest(Surrogate):
    """Bootstrapped, fully grown regression trees. Their spread gives the standard deviation."""

    Options = ForestOptions
    options: ForestOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.input = "features" if self.options.structural else "onehot"

    def fit(self, inputs: Array, scores: Array, seed: int) -> None:
        from sklearn.ensemble import RandomForestRegressor  # not for listing the options

        self._forest = RandomForestRegressor(
            self.options.trees, max_features=self.options.split_share, random_state=seed
        ).fit(inputs, scores)

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        rows = np.ascontiguousarray(inputs, np.float32)
        votes = np.array([tree.predict(rows, check_input=False) for tree in self._forest])
        return votes.mean(axis=0), SPREAD_SHARE * votes.std(axis=0)
