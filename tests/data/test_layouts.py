"""How folders and lists are read. `layouts.py` has the cases."""

import shutil
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, cli, cli_json, events_of, stopped
from layouts import COLOURS, FLAT, READ, REFUSED, STOPPED, images, masks, write
from PIL import Image

import hesm
from hesm.data import Files, Selection, Split, find, load


def assert_right(catalogue, sizes):
    data = load(catalogue)
    assert data.classes == tuple(COLOURS)
    assert (data.images.mean((1, 2)).argmax(axis=1) == 2 * data.labels).all()
    expected = sizes if isinstance(sizes, tuple) else (sizes, 0, 0)
    assert tuple(np.bincount(catalogue.splits, minlength=len(Split))) == expected
    return data


@pytest.mark.parametrize("case", READ)
def test_a_layout_that_can_mean_one_thing_is_read_also_from_an_archive(case):
    build, sizes = READ[case]
    build()
    data = assert_right(find("d"), sizes)
    assert load(find(shutil.make_archive("packed", "zip", ".", "d"))).digest == data.digest


@pytest.mark.parametrize("case", STOPPED)
def test_two_readings_stop_the_run_and_name_the_flag(case):
    build, message, settings = STOPPED[case]
    build()
    with pytest.raises(hesm.InputError, match=message):
        find("d")
    assert_right(find("d", Selection(**settings)), 16)


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(cause):
    REFUSED[cause]()
    with pytest.raises(hesm.InputError, match=cause):
        find("d")


@pytest.mark.parametrize(
    "classes", [("golden retriever", "dog", "hot dog"), ("tench, Tinca tinca", "cat", "tabby cat")]
)
def test_a_class_may_have_several_words(classes):
    rows = [x | {"c": classes[x["n"] % 3]} for x in images(FLAT)]
    write("a.csv", "", '{path},"{c}"', rows)
    assert set(find("d").classes) == set(classes)


@pytest.mark.parametrize(
    "names", [("mask", "no_mask"), ("photos", "drawings"), ("valid", "forged")]
)
def test_a_class_may_have_a_name_that_elsewhere_means_something(names):
    for name in names:
        images(name + "/{n}.jpg")
    assert set(find("d").classes) == set(names)


def test_a_zip_from_windows_keeps_its_classes_apart():
    rows = images(FLAT)
    with zipfile.ZipFile("a.zip", "w") as archive:
        for row in rows:
            archive.write(f"d/{row['path']}", f"K_{row['c']}/{row['name']}")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(b"K_", b"K\x84"))
    assert find("a.zip").classes == ("Käcat", "Kädog")


@pytest.mark.parametrize(
    ("pattern", "head", "line", "group"),
    [
        (FLAT, "path,label,Patient ID\n", "{path},{c},{n}", None),
        (FLAT, "path,label,farm\n", "{path},{c},{n}", "farm"),
        ("{c}/{id}.jpg", "path,subject\n", "{path},{n}", None),
        ("{c}/patient_{n}_{id}.jpg", "", "", None),
        ("{c}/{n}_jpg.rf.{id}.jpg", "", "", None),
    ],
)
def test_no_group_spans_two_splits(pattern, head, line, group):
    write("a.csv", head, line, rows := images(pattern) + images(pattern))
    found = hesm.inspect_data("d", group=group)
    splits = {Path(each["path"]).name: each["split"] for each in found.images}
    assert len({(row["n"], splits[row["name"]]) for row in rows}) == found.groups == 8


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--exclude=dgo", "matches no file"), ("--group=farm", "no column"), ("--group=(", "regular")],
)
def test_a_flag_that_would_have_no_effect_is_refused(flag, message):
    images("{c}/{id}.jpg")
    done = cli("data", "d", flag)
    assert done.exit_code == 2 and message in done.stderr


def test_hesm_data_shows_what_a_run_uses():
    masks(images("{c}/{id}.png") + images("{c}/old_{id}.png"), "{c}/{stem}_gt.png")
    flags = {"exclude": "old_*", "group": r"\d\."}
    found = cli_json("data", "d", *(f"--{key}={value}" for key, value in flags.items()))
    assert Counter(x["why"] for x in found["left_out"]) == {
        "excluded": 32,
        "masks of other images": 16,
    }
    assert all(Path(x["path"]).parent.name == x["label"] for x in found["images"])
    assert Image.open(found["sheet"]).format == "PNG"

    with stopped(lambda event: event["event"] == "measurement"):
        hesm.search("d", out="a", **flags, **QUICK)
    hesm.resume("a", progress=False)
    trained = hesm.train("a", epochs=1, tracking=False, progress=False)
    shown = hesm.inspect_data("d", **flags)
    for folder in ("a", trained.folder):
        assert events_of(folder, "start")[0]["data"]["survey"]["counts"] == shown.counts
    page = Path(hesm.report("a").page).read_text()
    assert "each folder is a class" in page and 'id="samples"' in page
    assert "masks of other images" in cli("data", "d").stdout.replace("\n    ", " ")


def test_persons_that_are_the_classes_are_no_groups():
    images("person{four}/{id}.jpg")
    assert find("d").groups is None


@pytest.mark.parametrize("source", ["d", "d/a.csv"])
def test_the_first_rules_read_as_the_first_releases_did(source):
    rows = images("{c}/{id}.jpg")
    masks(rows[:4], "{c}/{id}.png")
    write("a.csv", "path,source,is_valid\n", "{path},{c}|x,{id}", rows)
    Image.new("RGB", (600, 500)).save("d/big.jpg")
    catalogue = find(source, Selection(rules=1))
    assert len(catalogue.store) == (20 if source == "d" else 16) and not catalogue.splits.any()
    assert Files("d", ["big.jpg"]).read(0, rules=1, side=16).upright_size == (500, 600)
