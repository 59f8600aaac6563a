import os

import pytest
from helpers import QUICK, write_classes
from hypothesis import settings

import hesm

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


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
def finished(tmp_path_factory, photos):
    """The result of one small search, for the tests that only read its folder."""
    out = tmp_path_factory.mktemp("finished") / "run"
    options = QUICK["options"] | {"plan.winner_epochs": 12}
    return hesm.search(photos, out=out, **QUICK | {"options": options})
