from pydantic import Field
from sklearn.neighbors import NearestNeighbors

from hesm.core import Array, Options, Surrogate


class ExampleOptions(Options):
    neighbours: int = Field(3, ge=1, description="How many measurements a prediction averages.")


class Example(Surrogate):
    """The mean score of the nearest measured architectures, and their standard deviation."""

    Options = ExampleOptions
    input = "features"  # or "onehot", or "architectures"

    def fit(self, inputs: Array, scores: Array, seed: int) -> None:
        count = min(self.options.neighbours, len(scores))
        self._index, self._scores = NearestNeighbors(n_neighbors=count).fit(inputs), scores

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        nearest = self._scores[self._index.kneighbors(inputs, return_distance=False)]
        return nearest.mean(axis=1), nearest.std(axis=1)
