from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hesm.core import InputError
from hesm.runs.config import combine, file_layer, parse_assignments
from hesm.runs.presets import SEARCH_PRESETS


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("30m", 1800), ("1h30m", 5400), ("90 s", 90), ("1.5H", 5400), ("2ms", 0.002), ("10 min", 600)],
)
def test_times(text, seconds):
    assert combine({"time": text}).settings.time == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("500k", 500_000),
        ("1.5M", 1_500_000),
        ("500,000", 500_000),
        ("1e6", 10**6),
        ("2G", 2 * 10**9),
    ],
)
def test_counts(text, count):
    assert combine({"max_params": text}).settings.max_params == count


@pytest.mark.parametrize("text", ["30", "-5m", "0s", "m", "", "1,5h", "5 fortnights", "nan"])
def test_a_time_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match="'time' cannot be"):
        combine({"time": text})


@given(st.sampled_from(["time", "max_params", "seed"]), st.text("0123456789.,ekmsh- _", max_size=9))
def test_any_amount_is_a_number_or_an_input_error(name, text):
    try:
        value = getattr(combine({name: text}).settings, name)
    except InputError as error:
        assert name in str(error)
    else:
        assert name == "seed" or value > 0


def test_later_layers_win():
    config = combine(
        SEARCH_PRESETS["paper"],
        {"network": {"cells": 5}, "seed": 1},
        {"seed": None},
        parse_assignments(["network.cells=4", "surrogate.trees = 7", "training.optimizer=muon"]),
    )
    assert (config.section("network"), config.settings.seed) == ({"cells": 4, "channels": 16}, 1)
    assert config.build("surrogate").options.trees == 7
    assert config.training.optimizer == "muon"


def test_another_evaluator_keeps_the_presets_options_that_it_has():
    config = combine(SEARCH_PRESETS["paper"], {"evaluator": "precise"})
    assert config.choice("evaluator") == ("precise", {"initial": 20, "candidates": 20})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_config_file_as_windows_saves_it(encoding):
    Path("sub/photos").mkdir(parents=True)
    text = 'Data = "photos"\r\n\r\nMax-Params = "5k"\r\n[Surrogate]\r\nName = "rf"\r\nTrees = 3\r\n'
    Path("sub/a.toml").write_bytes(text.encode(encoding))
    config = combine(file_layer(Path("sub/a.toml")))
    assert (config.settings.data, config.settings.max_params) == (str(Path("sub/photos")), 5000)
    assert config.choice("surrogate") == ("rf", {"trees": 3})


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"time = 30m", "not valid TOML.*line 1"), ("seed = 1".encode("utf-16"), "not UTF-8")],
)
def test_a_broken_config_file_names_the_cause(content, cause):
    Path("a.toml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        file_layer(Path("a.toml"))
