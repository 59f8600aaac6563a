from pathlib import Path

import numpy as np
import pytest
from helpers import cli, cli_json, trial_rows
from hypothesis import given
from hypothesis import strategies as st

import hesm
from hesm.measurers.tables.numbers import read_numbers
from hesm.runs.config import combine
from hesm.runs.tables import open_table
from hesm_darts.space import DartsSpace

CLEAN = "depth,op,acc\n2,conv,0.5\n2,sep,0.75\n10,conv,0.625\n10,conv,0.875\n4,sep,0.25\n"


def table(text, **settings):
    Path("t.csv").write_bytes(text.encode())
    return open_table(combine({"table": "t.csv", "score": "acc"} | settings))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("acc", " ACC "),
        CLEAN.replace("4,sep", "\uff14,\uff53ep"),  # full-width characters
        "Results of May,,\n,,\n" + CLEAN,
        CLEAN + "depth,op,acc\n4,conv,\n10,sep,NaN\n",
        "\n".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines())),
        "acc,depth,op\n25%,4.0,sep\n87.5 %,10,conv\n62.5%,1e1,conv\n75%,2,sep\n50%,2,conv\n",
    ],
)
def test_a_table_as_people_save_it(text):
    clean, saved = table(CLEAN), table(text)
    assert saved.space_options == {"values": {"depth": [2, 4, 10], "op": ["conv", "sep"]}}
    assert list(saved.records.items()) == list(clean.records.items())


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (CLEAN, {"score": "ac"}, "Unknown column 'ac'. Did you mean 'acc'"),
        (CLEAN, {"score": None}, "--score.* has: depth, op, acc"),
        (CLEAN, {"columns": "depth,opp"}, "Did you mean 'op'"),
        (CLEAN, {"columns": "acc"}, "other than the score's"),
        (CLEAN + "4,conv,good\n", {}, "Line 7 .* 'good' as its acc"),
        (CLEAN + "4,conv,0,5\n", {}, "Line 7 .* more cells"),
        (CLEAN + "4,Conv,0.5\n", {}, "both 'conv' and 'Conv'"),
        (CLEAN + "4,conv,50%\n", {}, "Only some numbers"),
        ("a;acc\nx;1,234\ny;2,345\n", {}, "decimals or thousands"),
        (CLEAN, {"space": "nb201"}, "Line 2 .* is not a NAS-Bench-201 cell"),
        (CLEAN, {"table": "none.csv"}, "There is no file"),
    ],
)
def test_a_bad_table_names_the_cause(text, settings, cause):
    with pytest.raises(hesm.InputError, match=cause):
        table(text, **settings)


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_numbers_in_any_locale(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    numbers = read_numbers(cells, "x")
    assert [numbers[cell] for cell in cells] == [each / 100 for each in cents]


def test_missing_rows_are_never_proposed_and_a_repeated_row_gives_one_of_its_scores():
    Path("t.csv").write_text(CLEAN)
    seen = set()
    for seed in range(6):
        result = hesm.search(table="t.csv", score="acc", seed=seed, tracking=False)
        assert (result.measured, result.failed) == (4, 0)
        seen |= {row["score"] for row in trial_rows(result.folder) if "10" in row["architecture"]}
    assert seen == {"0.625", "0.875"}


def test_minimize_and_columns_from_the_command_line():
    Path("t.csv").write_text(CLEAN.replace("\n", ",x\n"))
    flags = "--table=t.csv", "--score=acc", "--columns=depth,op", "--minimize", "--no-tracking"
    best = cli_json("run", *flags, "--out=a")["best"]
    assert (best["architecture"], best["score"]) == ('{"depth": 4, "op": "sep"}', 0.25)
    again = hesm.search(config="a/config.toml", tracking=False)
    assert again.best.architecture == {"depth": 4, "op": "sep"}
    assert "Best score" in cli("run", *flags).stdout


def test_a_column_of_genotypes_is_searched_by_their_structure():
    space, rng = DartsSpace(), np.random.default_rng(0)
    texts = [space.format(space.sample(rng)) for _ in range(300)]
    rows = [f'{number},"{text}",{text.count("sep_conv")}' for number, text in enumerate(texts)]
    Path("t.csv").write_text("\n".join(["id,genotype,acc", *rows]))
    result = hesm.search(table="t.csv", score="acc", space="darts", trials=30, tracking=False)
    assert result.best.architecture in texts
    assert result.best.score == max(text.count("sep_conv") for text in texts)
