"""XGBoost, as a small ensemble so that it has a standard deviation."""

import numpy as np
from pydantic import Field

from hesm.core import Array, Options, Surrogate


class BoostedOptions(Options):
    rounds: int = Field(40, ge=1, description="Trees in each model.")
    depth: int = Field(3, ge=1, description="Greatest depth of a tree.")
    learning_rate: float = Field(0.15, gt=0, le=1, description="Shrinkage of each tree.")
    models: int = Field(5, ge=1, description="Models in the ensemble.")


class Boosted(Surrogate):
    """Gradient-boosted trees. Each model of the ensemble weights the measurements at random."""

    Options = BoostedOptions
    options: BoostedOptions
    input = "features"

    def fit(self, inputs: Array, scores: Array, seed: int) -> None:
        import xgboost  # not for listing the options

        settings = {
            "max_depth": self.options.depth,
            "eta": self.options.learning_rate,
            "colsample_bylevel": 0.3,
            "min_child_weight": 0.5,
            "tree_method": "exact",
            "nthread": 1,  # the data are tiny
        }
        # XGBoost works in fp32 and has absolute thresholds, so it is given standard scores.
        self._mean, self._scale = scores.mean(), scores.std() or 1.0
        targets, rng = (scores - self._mean) / self._scale, np.random.default_rng(seed)
        self._models = [
            xgboost.train(
                settings | {"seed": seed + number},
                xgboost.DMatrix(inputs, targets, weight=rng.exponential(size=len(scores))),
                self.options.rounds,
            )
            for number in range(self.options.models)
        ]

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        votes = np.array([model.inplace_predict(inputs) for model in self._models], np.float64)
        return self._mean + self._scale * votes.mean(axis=0), self._scale * votes.std(axis=0)
