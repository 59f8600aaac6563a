import ctypes
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import QUICK, colour_arrays, trial_rows
from sklearn.dummy import DummyRegressor

import hesm
from hesm.core.measurer import Measurer
from hesm.core.records import Outcome, Trial
from hesm.training.step import Step
from hesm.workers import Backend
from hesm_darts.network import DartsNetwork

QUIET = {"tracking": False, "progress": False}


def errors(result):
    return {
        row["architecture"]: row["error"].partition(":")[0] for row in trial_rows(result.folder)
    }


def test_results_do_not_depend_on_which_worker_is_quicker():
    def search(delay):
        def objective(mapping):
            Path(f"seen-{os.getpid()}").touch()
            time.sleep(delay(mapping["x"]))
            return -abs(mapping["x"] - 20)

        return hesm.search(
            choices={"x": range(60)}, objective=objective, trials=16, workers=2, **QUIET
        )

    first, second = search(lambda x: x % 2 / 15), search(lambda x: (x + 1) % 2 / 15)
    assert trial_rows(first.folder) == trial_rows(second.folder)
    assert len(list(Path().glob("seen-*"))) == 4
    assert not Path(f"seen-{os.getpid()}").exists()


def test_a_crash_or_a_hang_costs_its_own_trial_alone():
    def objective(mapping):
        match mapping["fate"]:
            case "crash":
                ctypes.string_at(0)
            case "killed once" if not Path("killed").exists():
                Path("killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            case "sleep":
                time.sleep(600)
        return 1

    fates = ["crash", "killed once", "sleep", "fine"]
    result = hesm.search(
        choices={"fate": fates}, objective=objective, workers=2, trial_timeout=0.5, **QUIET
    )
    found = [errors(result)[f'{{"fate": "{fate}"}}'] for fate in fates]
    assert found == ["WorkerDied", "", "Hung", ""]


@pytest.mark.slow
def test_a_hang_that_no_alarm_reaches_ends_its_worker():
    class Deaf(Measurer):
        def measure(self, trial, job):
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            time.sleep(600)

    with Backend(2).executor(Deaf()) as executor:
        outcome = executor.submit(Trial(0, 0, (), 0, None, limit=0.1), None).result(timeout=60)
    assert outcome.error.startswith("WorkerDied")


def test_a_hang_in_the_callers_process_fails_one_trial():
    def objective(mapping):
        try:
            time.sleep(600 * mapping["hangs"])
        except Exception:
            return 5
        return 1

    result = hesm.search(
        choices={"hangs": [0, 1]}, objective=objective, trial_timeout="50ms", **QUIET
    )
    assert (result.failed, result.best.score) == (1, 1)
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_an_objective_that_cannot_travel_is_refused_before_anything_is_written():
    lock = threading.Lock()
    with pytest.raises(hesm.InputError, match="cannot be sent to workers"):
        hesm.search(
            choices={"x": [1]}, objective=lambda x: lock.locked(), workers=2, out="a", **QUIET
        )
    assert not Path("a").exists()


def test_workers_map_the_one_file_of_images():
    class Looking(Measurer):
        images = np.memmap(Path("images").absolute(), np.uint8, "w+", shape=(4,))

        def __getstate__(self):
            return {"images": self.images}

        def measure(self, trial, job):
            return Outcome(self.images[0])

    measurer = Looking()
    with Backend(2).executor(measurer) as executor:
        for value in (3, 5):  # a copy would not see the second
            measurer.images[0] = value
            assert executor.submit(Trial(0, 0, (), 0, None), None).result().score == value


def test_slices_of_a_users_memory_map_arrive_as_they_are():
    np.save("table.npy", np.arange(24.0).reshape(6, 4))
    whole = np.load("table.npy", mmap_mode="r")
    parts = [whole, whole[3:], whole[::-2, 1:].T, whole[[4, 1]], whole[:0]]
    expected = [each.tolist() for each in parts]

    def objective(mapping):
        return [each.tolist() for each in parts] == expected

    assert hesm.search(choices={"x": [1]}, objective=objective, workers=2, **QUIET).best.score == 1


@pytest.mark.slow
def test_images_from_memory_reach_the_workers_and_leave_no_file():
    result = hesm.search(colour_arrays(), workers=2, **QUICK)
    assert (result.measured, result.failed) == (4, 0)
    assert not list(Path(os.environ["HESM_CACHE"]).glob("shared-*"))


def refuse_more_than(most, monkeypatch, asked):
    """Have torch's own allocator fail when a large network gets more than `most` images."""
    features = DartsNetwork._features

    def limited(self, images, drop_path):
        is_large = sum("sep" in edge.operation for edge in self.cells[0].graph.edges) > 2
        if is_large and self.training and len(images) > most:
            asked.append(len(images))
            torch.empty(2**60, dtype=torch.uint8)
        return features(self, images, drop_path)

    monkeypatch.setattr(DartsNetwork, "_features", limited)


def test_networks_that_run_out_of_memory_train_in_pieces(monkeypatch):
    refuse_more_than(64, monkeypatch, asked := [])
    pieces, begin = [], Step.__init__
    monkeypatch.setattr(Step, "__init__", lambda *x: (pieces.append(x[3]), begin(*x))[1])
    options = QUICK["options"] | {"training.batch_size": 128}
    assert (
        hesm.search(colour_arrays(), **QUICK | {"space": "darts", "options": options}).failed == 0
    )
    assert asked
    assert max(pieces) > 1


def test_one_that_never_fits_fails_after_a_few_tries_and_is_not_proposed_again(monkeypatch):
    refuse_more_than(1, monkeypatch, asked := [])
    options = QUICK["options"] | {"plan.supernet_epochs": 0}
    result = hesm.search(
        colour_arrays(), **QUICK | {"space": "darts", "options": options, "trials": 8}
    )
    failed = [row["architecture"] for row in trial_rows(result.folder) if row["error"]]
    assert 0 < len(failed) == len(set(failed)) < 8
    assert asked == [8, 4, 2] * len(failed)


def test_a_worker_that_loky_replaces_is_set_up_again():
    def objective(mapping):
        from loky import process_executor

        process_executor._MEMORY_LEAK_CHECK_DELAY, process_executor._MAX_MEMORY_LEAK_SIZE = 0, -1e12
        return os.getpid()

    result = hesm.search(choices={"x": range(8)}, objective=objective, workers=2, **QUIET)
    assert result.failed == 0 and len({row["score"] for row in trial_rows(result.folder)}) > 2


def test_a_surrogate_that_is_fitted_once_waits_for_the_whole_initial_population():
    class Counting(DummyRegressor):
        def fit(self, x, y):
            Path(f"fitted-{len(y)}").touch()
            return super().fit(x, y)

    arguments = {"evaluator": "surrogate", "surrogate": Counting(), "workers": 2, "generations": 2}
    hesm.search(choices={"x": range(99)}, objective=lambda x: x["x"], **arguments, **QUIET)
    assert [each.name for each in Path().glob("fitted-*")] == ["fitted-6"]
