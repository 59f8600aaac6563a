from collections.abc import Iterator, Sequence

from pydantic import Field

from hesm.core import Architecture, Evaluator, History, Options, Prediction, Predictor, Request


class ExampleOptions(Options):
    initial: int = Field(6, ge=1, description="Size of the initial population.")
    candidates: int = Field(100, ge=2, description="Candidates in each later generation.")


class Example(Evaluator):
    """Measures the candidate that is predicted best, and the one that is predicted least surely."""

    Options = ExampleOptions

    def demand(self, history: History) -> int:
        return self.options.candidates if history.scored() else self.options.initial

    def evaluate(
        self, candidates: Sequence[Architecture], history: History, predictor: Predictor
    ) -> Iterator[Prediction | Request]:
        if not history.scored():  # there is nothing to learn from yet
            yield from map(Request, candidates)
            return
        predictor.fit(history.results(), by_rank=True)
        ranked = predictor.predict(candidates)
        chosen = ranked[0], max(ranked, key=lambda each: each.std)
        for each in ranked:
            yield Request(each.architecture, predicted=each.score) if each in chosen else each
