import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import write_classes
from hypothesis import given, settings
from hypothesis import strategies as st

from hesm.data import find, load


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("HESM_CACHE", str(Path("cache").resolve()))


@settings(max_examples=30)
@given(st.integers(0, 99), st.sampled_from(["delete", "cut", "zeros"]))
def test_any_one_damaged_file_is_written_again(which, damage):
    if not Path("a.zip").exists():
        shutil.make_archive("a", "zip", write_classes("photos"))
    before = load(find("a.zip"))
    images, files = np.array(before.images), sorted(Path("cache/data").glob("*/*/*"))
    content = (path := files[which % len(files)]).read_bytes()
    half = len(content) // 2
    path.unlink()
    if damage != "delete":
        path.write_bytes(content[:half] + bytes(len(content) - half if damage == "zeros" else 0))
    after = load(find("a.zip"))
    assert after.digest == before.digest and np.array_equal(after.images, images)


def elsewhere(program):
    load_photos = "from hesm.data import find, load; load(find('photos'))"
    return subprocess.run([sys.executable, "-c", f"{program}\n{load_photos}"]).returncode


def test_images_that_a_run_uses_outlast_another_runs_load_of_changed_files():
    path = Path(load(find(write_classes("photos"))).images.filename)
    os.utime("photos/red/0.png", (0, 0))
    assert elsewhere("") == 0 and path.exists()
    load(find("photos"))
    assert not path.exists()


def test_what_a_killed_load_wrote_is_cleaned_up():
    write_classes("photos")
    assert elsewhere("import os, numpy; numpy.save = lambda *_: os._exit(9)") == 9
    assert list(Path("cache/data").glob("*/partial"))
    load(find("photos"))
    assert len(list(Path("cache/data").glob("*/*"))) == 1
