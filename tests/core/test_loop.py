"""The search loop with the bundled plugins, on a function of DARTS cells that costs nothing."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hesm.core import SearchError, Surrogate
from hesm.core.journal import Journal, read_journal, select
from hesm.core.loop import Method
from hesm.core.loop import search as run_search
from hesm.core.measurer import InProcess, Measurer, attempt
from hesm.core.records import Budget, Level, Outcome
from hesm.core.savings import account
from hesm_darts.space import DartsSpace
from hesm_evaluators.evaluators import Hierarchical, Precise, SurrogateOnly
from hesm_evolution.roulette import Roulette
from hesm_forest.forest import RandomForest


def convolutions(genotype):
    return sum("conv" in edge.operation for cell in genotype for edge in cell.edges)


class Function(Measurer):
    def __init__(self, function=convolutions):
        self.function = function

    def measure(self, trial, job):
        return Outcome(self.function(trial.architecture), train_seconds=3, validate_seconds=1)


def search(evaluator=None, measurer=None, executor=InProcess, surrogate=None, seed=0, **budget):
    measurer, journal = measurer or Function(), Journal(None)
    journal.write("start", simulated=False)
    surrogate = surrogate or RandomForest(trees=10)
    method = Method(DartsSpace(), Roulette(), evaluator or Hierarchical(candidates=30), surrogate)
    winner = run_search(method, measurer, Budget(**budget), seed, journal, executor(measurer))
    return winner, journal.events


def proposals(events):
    return [(x["architecture"], x["predicted"]) for x in select(events, "measurement")]


def test_a_budget_of_trials_measures_that_many_distinct_architectures():
    winner, events = search(trials=25)
    measurements = select(events, "measurement")
    assert len({each["architecture"] for each in measurements}) == len(measurements) == 25
    assert winner.score == max(each["score"] for each in measurements)


def test_the_seed_alone_fixes_the_trials():
    first, again, other = (proposals(search(trials=14, seed=seed)[1]) for seed in (1, 1, 2))
    assert first == again != other


def test_most_trials_share_work_that_is_done_and_new_work_still_begins():
    class Shared(DartsSpace):
        def shared_work(self, genotype):
            return genotype.normal

    measurer, journal, space = Function(), Journal(None), Shared()
    method = Method(space, Roulette(), Hierarchical(candidates=60), RandomForest(trees=10))
    run_search(method, measurer, Budget(trials=60), 0, journal)
    texts = [each["architecture"] for each in select(journal.events, "measurement")]
    assert len(set(texts)) == len(texts) == 60
    assert 4 <= len({space.parse(each).normal for each in texts}) <= 12


def test_screening_finds_better_architectures_than_measuring_everyone():
    def mean_score(make):
        runs = [search(make(), trials=30, seed=seed)[1] for seed in range(4)]
        return np.mean([x["score"] for run in runs for x in select(run, "measurement")[10:]])

    assert mean_score(lambda: Hierarchical(candidates=60)) > mean_score(Precise) + 1


def test_surrogate_only_fits_once_and_measures_one_pick():
    class Counting(RandomForest):
        fits = 0

        def fit(self, *arguments):
            self.fits += 1
            super().fit(*arguments)

    forest = Counting(trees=10)
    _, events = search(SurrogateOnly(initial=8, candidates=20), surrogate=forest, generations=5)
    assert forest.fits == 1
    assert [each["generation"] for each in select(events, "measurement")] == [0] * 8 + [5]


def test_eq_6_has_the_terms_of_the_run():
    _, events = search(Hierarchical(initial=6, candidates=20, measure=4), generations=3)
    savings = account(events)
    assert (savings.T, savings.N, savings.r) == (3, 20, 0.8)
    assert (savings.t_train, savings.t_validate, savings.initial_seconds) == (3, 1, 24)
    assert savings.eq6_seconds == pytest.approx(3 * 4 * 4 + 3 * savings.t_surrogate)
    assert savings.full_evaluation_seconds == 240
    assert savings.saved_seconds == pytest.approx(240 - savings.eq6_seconds)


def test_measuring_everyone_saves_nothing():
    savings = account(search(Precise(initial=4, candidates=5), generations=2)[1])
    assert (savings.T, savings.N, savings.r, savings.saved_seconds) == (2, 5, 0, 0)


def test_the_final_names_the_winner_and_gives_all_one_seed():
    class Reversing(Measurer):
        levels = (Level("cheap"), Level("final", finalists=3))

        def measure(self, trial, job):
            score = -trial.number if trial.level == 0 else trial.number
            return Outcome(score, metrics={"seed": trial.seed})

    winner, events = search(measurer=Reversing(), trials=6)
    cheap, finals = select(events, "measurement")[:6], select(events, "measurement")[6:]
    assert [x["architecture"] for x in finals] == [x["architecture"] for x in cheap[:3]]
    assert len({each["metrics"]["seed"] for each in finals}) == 1
    assert (winner.level, winner.trial) == (1, 8)


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: math.nan, lambda: math.inf])
def test_a_failure_costs_one_trial(failure):
    measurer = Function(lambda x: failure() if convolutions(x) % 2 else convolutions(x))
    winner, events = search(measurer=measurer, trials=20)
    failed = [each for each in select(events, "measurement") if each["error"]]
    assert failed
    assert all(each["score"] is None for each in failed)
    assert winner.score % 2 == 0


def test_a_search_in_which_all_fails_stops_early_with_the_first_error():
    with pytest.raises(SearchError, match=r"All 10 trials failed.*ZeroDivisionError"):
        search(measurer=Function(lambda x: 1 / 0), trials=1000)


@pytest.mark.parametrize("check", ["may_fit_limits", "fits_limits"])
def test_candidates_over_a_limit_are_never_measured(check):
    measurer = Function()
    setattr(measurer, check, lambda genotype: convolutions(genotype) <= 10)
    winner, events = search(measurer=measurer, trials=15)
    assert len(select(events, "measurement")) == 15
    assert winner.score == 10


def test_a_search_in_which_all_is_rejected_ends():
    measurer = Function()
    measurer.fits_limits = lambda genotype: False
    with pytest.raises(SearchError, match="none proposed is within the limits"):
        search(measurer=measurer, trials=5)


def test_results_do_not_depend_on_the_order_in_which_workers_finish():
    def threads(delay):
        class Threads:
            workers = width = 3

            def __init__(self, measurer):
                self.pool, self.measurer = ThreadPoolExecutor(3), measurer

            def submit(self, trial, job):
                def work():
                    time.sleep(delay(trial.number))
                    return attempt(self.measurer, trial, job)

                return self.pool.submit(work)

        return proposals(search(executor=Threads, trials=20)[1])

    assert threads(lambda k: 0.01 * (k % 3)) == threads(lambda k: 0.01 * (-k % 3))


def test_a_surrogate_that_breaks_its_contract_is_named():
    class Short(Surrogate):
        def fit(self, inputs, scores, seed):
            pass

        def predict(self, inputs):
            return np.zeros(1)

    with pytest.raises(SearchError, match=r"Short\.predict must return one finite number for each"):
        search(surrogate=Short(), trials=12)


def test_a_torn_last_line_of_the_journal_is_ignored(tmp_path):
    path = tmp_path / "journal.jsonl"
    Journal(path).write("note", text="é\u2028\n")
    path.write_bytes(path.read_bytes() + b'{"event": "measu')
    assert [each["text"] for each in read_journal(path)] == ["é\u2028\n"]


def test_trials_that_share_a_slow_trials_work_are_measured_though_it_used_up_the_time():
    class Sharing(DartsSpace):
        def shared_work(self, genotype):
            return genotype.normal

    class Charged(Journal):
        elapsed = 0.0

    journal, space, done = Charged(None), Sharing(), []

    def charge(genotype):
        journal.elapsed += 1 if genotype.normal in done else 200
        done.append(genotype.normal)
        return convolutions(genotype)

    method = Method(space, Roulette(), Hierarchical(), RandomForest(trees=10))
    run_search(method, Function(charge), Budget(seconds=100), 0, journal)
    assert (len(done), len(set(done)), journal.elapsed) == (16, 1, 215)
