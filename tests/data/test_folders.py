import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import COLOURS, write_classes
from PIL import Image

from hesm.core import InputError
from hesm.data import decoding, find, load
from hesm_sources import archives


def loaded(source, **arguments):
    return load(find(source), **arguments)


def assert_colours_match_labels(data):
    assert data.classes == ("blue", "green", "red")
    used = np.concatenate([data.train, data.validation, data.test])
    assert (data.images[used].mean(axis=(1, 2)).argmax(axis=1) == 2 - data.labels[used]).all()


def test_clutter_is_no_class_and_no_image_is_missed():
    root = write_classes("photos")
    write_classes(root / "__MACOSX")
    write_classes(root / "red/.ipynb_checkpoints")
    for name in ("red/._0.png", "red/Thumbs.db", "red/notes.txt", "README.md", ".DS_Store"):
        (root / name).write_text("x")
    (root / "red/more").mkdir()
    for name in ("a.GIF", "b.JPG", "more/c.bmp"):
        Image.new("RGB", (30, 9), (200, ord(name[0]), 0)).save(root / "red" / name)
    (root / "red/up").symlink_to(root.resolve())
    data = loaded(root)
    assert_colours_match_labels(data)
    assert (np.bincount(data.labels).tolist(), data.notes) == ([6, 6, 9], [])


def test_a_given_validation_folder_is_used_as_given():
    write_classes("photos/Train", count=10)
    write_classes("photos/valid", count=2, seed=1)
    catalogue = find("photos")
    data = load(catalogue)
    assert_colours_match_labels(data)
    assert [catalogue.store.name(x)[:6] for x in data.validation] == ["valid/"] * 6
    assert len(data.train) + len(data.test) == 30


@pytest.mark.parametrize("names", [("bus", "train"), ("license", "readme"), ("covid_test", "runs")])
def test_any_word_may_name_a_class(names):
    write_classes("things", colours=dict.fromkeys(names, (99, 99, 99)))
    assert find("things").classes == names


@pytest.mark.parametrize(
    "layout", ["{split}ing_set/{name}", "seg_{split}/seg_{split}/{name}", "{name}/{split}"]
)
def test_other_layouts_keep_the_test_images_apart(layout):
    for seed, split in enumerate(("train", "test")):
        colours = {layout.format(split=split, name=name): x for name, x in COLOURS.items()}
        write_classes("photos", seed=seed, colours=colours)
    catalogue = find("photos")
    data = load(catalogue)
    assert_colours_match_labels(data)
    assert ["test" in catalogue.store.name(index) for index in data.test] == [True] * 18


def test_hesms_own_output_in_the_data_folder_is_no_class(finished):
    before = find(write_classes("."))
    shutil.copytree(finished.folder, "runs/a")
    shutil.copytree(finished.folder, "mine")
    Path("mlruns/1").mkdir(parents=True)
    Path("mlflow.db").touch()
    after = find(".")
    assert (after.classes, after.version, after.notes) == (before.classes, before.version, [])


def test_a_split_that_loses_a_class_to_copies_scores_the_others():
    write_classes("d/train")
    write_classes("d/test", seed=1)
    shutil.copytree("d/train/red", "d/test/red", dirs_exist_ok=True)
    data = loaded("d")
    assert set(data.labels[data.test]) == {0, 1} and "no images of 'red'" in data.notes[-1]


def test_one_image_in_two_classes_is_named():
    shutil.copy(write_classes("d") / "red/0.png", "d/blue/copy.png")
    assert "different classes: 'blue/copy.png', 'red/0.png'" in loaded("d").notes[0]


def test_a_tar_file_cut_between_members_is_refused():
    packed = Path(shutil.make_archive("packed", "tar", write_classes("photos")))
    with tarfile.open(packed) as archive:
        last = archive.getmembers()[-1].offset
    packed.write_bytes(packed.read_bytes()[:last])
    with pytest.raises(InputError, match="its end is missing"):
        find(packed)


def test_an_unlabelled_test_folder_is_left_out_with_a_note():
    write_classes("photos/train")
    write_classes("photos", count=2, seed=1, colours={"test": (99, 99, 99)})
    data = loaded("photos")
    assert "2 files (unlabelled): 'test/0.png'" in data.notes[0]
    assert set(data.labels[data.test]) == {0, 1, 2}


def test_unreadable_files_are_counted_and_named():
    root = write_classes("photos")
    (root / "red/empty.jpg").touch()
    (root / "red/phone.heic").write_bytes(b"ftypheic")
    (root / "blue/cut.png").write_bytes((root / "blue/0.png").read_bytes()[:80])
    (root / "blue/gone.png").symlink_to("nowhere")
    for data in (loaded(root), loaded(root)):  # the second comes from the cache
        assert set(data.left_out) == {
            "red/empty.jpg",
            "red/phone.heic",
            "blue/cut.png",
            "blue/gone.png",
        }
        assert "4 files (unreadable): 'blue/cut.png'" in data.notes[0]
        assert len(data.train) + len(data.validation) + len(data.test) == 18


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: write_classes("d", colours={"red": COLOURS["red"]}), "only one class, 'red'"),
        (lambda: (write_classes("d") / "pink").mkdir(), "empty class, with no images in 'pink'"),
        (lambda: write_classes("d", count=2), "too few images to split.*at least 3"),
        (lambda: write_classes(".", colours={"d": COLOURS["red"]}), "no class folders"),
        (
            lambda: (write_classes("d/train"), write_classes("d/val", colours={"Red": (9, 9, 9)})),
            "differ between its splits: train has no images of 'Red'",
        ),
        (lambda: (write_classes("d/train"), write_classes("d/extra")), "mixes the splits.*'extra'"),
        (lambda: None, "Unknown data set 'd'.*Nor is there a file or folder"),
    ],
)
def test_a_bad_folder_names_the_cause(build, cause):
    build()
    with pytest.raises(InputError, match=cause):
        loaded("d")


def test_one_colour_image_among_many_grey_keeps_its_colour():
    rng = np.random.default_rng(0)
    for number in range(200):
        Path(f"scans/{number % 2}").mkdir(parents=True, exist_ok=True)
        grey = Image.fromarray(rng.integers(256, size=(6, 6), dtype=np.uint8))
        grey.convert("RGB").save(f"scans/{number % 2}/{number:03}.png")
    assert loaded("scans").shape == (6, 6, 1)
    Image.new("RGB", (6, 6), "red").save("scans/0/002.png")
    assert loaded("scans").images[1, 0, 0].tolist() == [255, 0, 0]


def test_the_cache_serves_until_a_file_changes(monkeypatch):
    root = write_classes("photos", suffix="bmp")
    first = loaded(root)
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "_write", None)
        assert loaded(root).digest == first.digest
    # The same size and, as after `cp -p`, the same modification time.
    before = (root / "blue/0.bmp").stat()
    Image.new("RGB", (12, 12), (1, 2, 3)).save(root / "blue/0.bmp")
    os.utime(root / "blue/0.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    changed = loaded(root)
    assert changed.images[0, 0, 0].tolist() == [1, 2, 3]
    assert len(list(Path(changed.images.filename).parents[1].iterdir())) == 1


def test_worker_processes_decode_what_one_process_does(monkeypatch):
    alone = loaded(write_classes("a"))
    monkeypatch.setattr(decoding, "PARALLEL_PIXELS", 0)
    monkeypatch.setattr(decoding, "CHUNK_PIXELS", 1)
    assert np.array_equal(loaded(write_classes("b")).images, alone.images)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_gives_what_its_folder_does(kind):
    root = write_classes("photos")
    write_classes("photos/__MACOSX")
    assert loaded(shutil.make_archive("packed", kind, ".", "photos")).digest == loaded(root).digest


def test_an_archive_cannot_write_outside_the_cache(tmp_path):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("../escaped.png", b"x")
    with pytest.raises(InputError, match="member outside itself"):
        find("a.zip")
    with tarfile.open("a.tar", "w") as archive:
        link = tarfile.TarInfo("red/a.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "a.zip")
        archive.addfile(link)
    with pytest.raises(InputError, match="link to a file outside"):
        find("a.tar")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.tar", "a.zip"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_past_a_limit_is_refused(kind, monkeypatch):
    packed = shutil.make_archive("packed", kind, write_classes("photos"))
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000 unpacked bytes"):
        find(packed)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_a_cut_archive_is_refused(kind):
    packed = Path(shutil.make_archive("packed", kind, write_classes("photos", size=(40, 40))))
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"damaged|Cannot unpack"):
        find(packed)
