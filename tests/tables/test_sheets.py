import re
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


@pytest.mark.parametrize(
    "cells",
    [
        ("64,64", "64,640"),
        ("3.1", "3.10"),
        ("3.10", "3.9"),
        ("3.10", "3.11"),
        ("64 128", "128 256"),
        ("0011", "011"),
        ("1,000", "2,000"),
    ],
)
def test_cells_that_a_number_would_spoil_stay_as_written(cells):
    found = table('x,acc\n"{}",0.5\n"{}",0.9\n'.format(*cells))
    assert found.space_options == {"values": {"x": sorted(cells)}}


@given(st.lists(st.text("019.,", min_size=1, max_size=5), min_size=2, max_size=6, unique=True))
def test_the_winner_is_the_row_that_the_table_has(cells):
    try:
        found = table("x,acc\n" + "".join(f'"{x}",{at}.5\n' for at, x in enumerate(cells)))
    except hesm.InputError as error:
        assert "spell them alike" in str(error)
        return
    for (pick,), records in found.records.items():
        value = found.space_options["values"]["x"][pick]
        for written in (cells[int(each.score)] for each in records):
            assert value == written or (value == float(written) and not re.match(r"0\d", written))


def test_one_missing_cell_leaves_the_other_numbers():
    found = table("depth,acc\n2,0.5\n10,0.7\nn/a,0.6\n")
    assert found.space_options == {"values": {"depth": [2, 10, "n/a"]}}


@pytest.mark.parametrize(
    "tail",
    [
        "Total,,1.9",
        "Grand total,14,1.9",
        "Mean:,,0.63",
        "average,4.67,0.6333",
        ",,1.9",
        ",14,1.9",
        "Total (3 runs),14,2.5",
        "Max,,0.8",
    ],
)
def test_a_row_of_totals_or_means_is_no_measurement(tail):
    found = table(f"op,depth,acc\na,2,0.5\nb,4,0.8\nc,8,0.6\n{tail}\n")
    assert found.space_options == {"values": {"op": ["a", "b", "c"], "depth": [2, 4, 8]}}
    assert "1 rows of totals or means" in found.notes[0]


@pytest.mark.parametrize(
    "tail", ["mean,2,0.9", "max,2,0.8", "sum,2,0.7", "total,2,0.7", "max,,0.9", "avg,,0.85"]
)
def test_a_choice_that_is_only_called_so_stays(tail):
    assert len(table(f"pool,depth,acc\na,2,0.5\nb,4,0.8\nc,8,0.6\n{tail}\n").records) == 4


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("state", "COMPLETE", "PRUNED"),
        ("State", "TrialState.COMPLETE", "TrialState.FAIL"),
        ("trial_status", "TERMINATED", "EARLY_STOPPED"),
        ("status", "finished", "running"),
        ("done", "True", "False"),
    ],
)
def test_a_trial_that_did_not_finish_is_no_measurement(heading, good, bad):
    found = table(f"x,{heading},acc\n1,{good},0.5\n2,{bad},0.9\n3,{good},0.6\n4,{bad},boom\n")
    assert found.space_options == {"values": {"x": [1, 3]}}


@pytest.mark.parametrize("gap", [",", " "])
def test_numpys_savetxt(gap):
    np.savetxt("a.csv", [[2, 0.5], [4, 0.7]], delimiter=gap, header=f"depth{gap}acc")
    assert table(Path("a.csv").read_text()).space_options == {"values": {"depth": [2, 4]}}


def test_an_older_run_keeps_its_reading_of_the_table():
    found = table("x,acc\n011,0.5\n11,0.7\n3,0.1\n", data_rules=1)
    assert found.space_options == {"values": {"x": [3, 11]}}


def test_a_total_is_found_at_the_top_and_among_choices_with_such_names():
    rows = "Sum,,2.6\nmax,2,0.5\nmax,3,0.6\navg,2,0.7\navg,3,0.8\n"
    assert len(table(f"pool,size,acc\n{rows}").records) == 4


@pytest.mark.parametrize("heading", ["pruned", "done,training_iteration"])
def test_a_flag_that_may_mean_something_else_drops_no_row(heading):
    more = ",1" * heading.count(",")
    assert len(table(f"x,{heading},acc\n1,True{more},0.5\n2,False{more},0.9\n").records) == 2


def test_savetxt_with_whole_numbers_and_commas_only_in_its_header():
    np.savetxt("a.csv", [[2, 5], [4, 7]], fmt="%d", header="depth,acc")
    assert table(Path("a.csv").read_text()).space_options == {"values": {"depth": [2, 4]}}
