from pathlib import Path

import pytest
from helpers import COLOURS, write_classes

from hesm.core import InputError
from hesm.data import find, load

ROWS = [(f"{name}/{number}.png", name) for name in COLOURS for number in range(6)]


@pytest.fixture(autouse=True)
def images():
    write_classes("photos")


def catalogue(head, row, tail="", encoding="utf-8"):
    lines = [row.format(path=path, label=label, n=n) for n, (path, label) in enumerate(ROWS)]
    Path("photos/list.csv").write_bytes((head + "".join(lines) + tail).encode(encoding))
    return find("photos/list.csv")


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("path,label\n", "{path},{label}\n"),
        ("", "{path},{label}\n"),
        ("\ufeffFile;Class\r\n", "{path};{label}\r\n\r\n"),
        ("sep=;\nBild;Art\n", '"{path}";"{label}"\n;\n'),
        ("My photos, 2026\n\nLABEL\tPATH\n", "{label}\t{path}\n"),
        ("Title,,\n,image,kind\n", "{n},{path},{label}\n"),
        ("path, weight, label\r", "{path} , 1, {label} \r"),
        ("mask,image,label\n", "{n}.png,{path},{label}\n"),
        ("path;size;label\n", "{path};1,5;{label}\n"),
    ],
)
def test_a_csv_as_people_save_it_gives_what_the_folder_does(head, row):
    assert load(catalogue(head, row)).digest == load(find("photos")).digest


def test_backslashes_and_a_split_column():
    splits = ["Train"] * 4 + ["VAL", "test"]
    lines = [f"{path},{label},{splits[n % 6]}" for n, (path, label) in enumerate(ROWS)]
    Path("photos/list.csv").write_text("\n".join(lines).replace("/", "\\"))
    data = load(find("photos/list.csv"))
    assert (data.validation.tolist(), data.test.tolist()) == ([4, 10, 16], [5, 11, 17])


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        ("red/9.png,red\nred/8.png,red\n", "2 of the 20 files.*missing: 'red/8.png', 'red/9.png'"),
        ("red/new.png,\n", "Line 20 .* has no label"),
        ("red/new.png,NA\n", "Line 20 .* has no label"),
        ('red/9.png,"red\nred/8.png,red\n', "Check its quotes"),
        ("./red/0.png,blue\n", "Line 20 .* lists 'red/0.png' again"),
        ("red/new.png,Red\n", "both 'Red' and 'red'"),
        ("red/9.png,red,dark\n", "Line 20 .* more cells"),
    ],
)
def test_a_bad_row_is_named(tail, cause):
    Path("photos/red/0.png").copy("photos/red/new.png")
    with pytest.raises(InputError, match=cause):
        catalogue("path,label\n", "{path},{label}\n", tail)


def test_an_unclear_label_column_or_encoding_is_not_guessed():
    with pytest.raises(InputError, match=r"--labels species: .*\n  --labels y: "):
        catalogue("path,species,y\n", "{path},{label},{n}\n", "red/0.png,red,0\nred/1.png,red,1\n")
    with pytest.raises(InputError, match="not UTF-8"):
        catalogue("path,label\n", "{path},{label}\n", encoding="utf-16")
