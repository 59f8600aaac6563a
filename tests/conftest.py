import gc
import os
from pathlib import Path

# The tests run side by side, and threads that wait for each other would slow them all.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new process compiles hesm again

import pytest
from helpers import QUICK, write_backbone, write_classes
from hypothesis import settings

import hesm

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """The hub's client reads these when it is imported."""
    if config.option.markexpr != "online":
        os.environ |= {
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_CACHE": str(Path(__file__).parent / "no-cache"),
        }


def pytest_collection_modifyitems(items):
    """Start with the tests that run other programs, so that no slow one is left to run alone."""
    first = (
        "test_ray",
        "test_manual",
        "test_stopping",
        "test_scaffold",
        "test_local",
        "test_search",
    )
    items.sort(key=lambda item: item.path.stem not in first)
    gc.freeze()  # or every full collection would walk through all of torch and MLflow
    gc.set_threshold(20_000)


def pytest_unconfigure():
    gc.unfreeze()  # or triton, which torch imports, reports its frozen objects as leaks


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    os.environ["HESM_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("photos"), count=20)


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """The folders of a tiny convolutional network and a tiny transformer."""
    root = tmp_path_factory.mktemp("backbones")
    return [
        write_backbone(root / "conv", "test_efficientnet"),
        write_backbone(root / "vit", "test_vit"),
    ]


@pytest.fixture(scope="session")
def finished(tmp_path_factory, photos):
    """The result of one small search, for the tests that only read its folder."""
    out = tmp_path_factory.mktemp("finished") / "run"
    options = QUICK["options"] | {"plan.winner_epochs": 12}
    return hesm.search(photos, out=out, **QUICK | {"space": "darts", "options": options})
