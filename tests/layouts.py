"""Sets as people get them. In each, a file's name hides its class, unless it is the label."""

import json
from pathlib import Path

import numpy as np
from helpers import noisy
from PIL import Image

COLOURS = {"cat": (200, 40, 40), "dog": (40, 40, 200)}
RNG = np.random.default_rng(0)


def images(pattern, count=8):
    """Of both classes. Returns each file's path under `d`, its name, its stem and its class."""
    rows = []
    for number in range(count):
        for label, colour in COLOURS.items():
            serial = f"{sum(1 for _ in Path('d').rglob('*.*')):03}"
            fields = {"c": label, "n": number, "id": serial, "two": number % 2, "four": number % 4}
            path = Path("d", pattern.format(**fields))
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(noisy(colour, RNG)).save(path)
            names = {"path": path.relative_to("d").as_posix(), "name": path.name, "stem": path.stem}
            rows.append(fields | names | {"cat": int(label == "cat"), "dog": int(label == "dog")})
    return rows


def masks(rows, pattern):
    for row in rows:
        path = Path("d", pattern.format(**row))
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.tri(12, k=row["n"] - 6, dtype=np.uint8) * 255).save(path)


def write(name, head, line, rows=()):
    Path("d", name).parent.mkdir(parents=True, exist_ok=True)
    Path("d", name).write_text(head + "".join(line.format(**x) + "\n" for x in rows))


def write_json(name, content):
    write(name, json.dumps(content), "")


def task(row):
    def result(label):
        return [{"result": [{"value": {"choices": [label]}, "type": "choices"}]}]

    data = {"image": f"/data/upload/1/0123abcd-{row['name']}"}
    return {
        "id": row["n"],
        "data": data,
        "annotations": result(row["c"]),
        "predictions": result("x"),
    }


FLAT = "images/{id}.jpg"
# How to write each, and the images that it gives for training, validation and the test.
READ = {
    "names": (lambda: (images("train/{c}.{n}.jpg"), images("test1/{id}.jpg")), 16),
    "names after numbers": (lambda: images("{id}_{c}.png"), 16),
    "names with a validation folder": (
        lambda: (images("IMAGES/{c}_{n}.jpg"), images("Validation_Images/{c}_{id}.jpg", 2)),
        (16, 4, 0),
    ),
    "names with splits": (
        lambda: (images("train_{c}_{n}.jpg"), images("test_{c}_{n}.jpg")),
        (16, 0, 16),
    ),
    "folders with splits in their names": (
        lambda: (images("{c}_train/{id}.jpg"), images("{c}_test/{id}.jpg", 2)),
        (16, 0, 4),
    ),
    "a split beside the classes": (
        lambda: (images("{c}/{id}.jpg"), images("val/{c}/{id}.jpg", 2)),
        (16, 4, 0),
    ),
    "batches": (lambda: images("data/batch_{two}/{c}/images/{id}.jpg"), 16),
    "unlabelled folders": (
        lambda: [images(x + "/{id}.jpg") for x in ("seg_train/{c}", "seg_pred", "test/unknown")],
        16,
    ),
    "folders of annotations": (lambda: (images("{c}/{id}.jpg"), write("meta/a.mat", "", "")), 16),
    "boxes beside class folders": (
        lambda: (images("images/{c}/{id}.jpg"), write("annotations/a.xml", "<bndbox>", "")),
        16,
    ),
    "twin masks": (lambda: masks(images("{c}/Imgs/{id}.jpg"), "{c}/Imgs/{id}.png"), 16),
    "named masks": (lambda: masks(images("{c}/{id}.png"), "{c}/{id}_mask.png"), 16),
    "folders of masks": (lambda: masks(images("{c}/images/{id}.png"), "{c}/masks/{id}.png"), 16),
    "masks beside the classes": (
        lambda: masks(images("{c}/{id}.png"), "ground_truth/{id}.png"),
        16,
    ),
    "a competition": (
        lambda: (
            write("train.csv", "id,diagnosis\n", "{stem},{c}", images("train_images/{id}.jpg")),
            write(
                "sample_submission.csv",
                "id,diagnosis\n",
                "{stem},cat",
                rows := images("test/{id}.jpg"),
            ),
            write("test.csv", "id\n", "{stem}", rows),
        ),
        16,
    ),
    "a repository": (
        lambda: (
            write("a.csv", "folder,file,kind\n", "images,{name},{c}", images(FLAT)),
            images("docs/{id}.jpg"),
        ),
        16,
    ),
    "masks under a name with a mask's word": (
        lambda: masks(
            images("Set_with_GT/{c}/{c} ({n}).png"), "Set_with_GT/{c}/{c} ({n})_mask.png"
        ),
        16,
    ),
    "masks with another prefix": (
        lambda: masks(images("{c}/img_{id}.jpg"), "{c}/mask_{id}.png"),
        16,
    ),
    "masks with any ending": (lambda: masks(images("{c}/{id}.bmp"), "{c}/{id}_anno.bmp"), 16),
    "splits with a prefix": (
        lambda: (images("pets_train/{c}.{n}.jpg"), images("pets_test/{id}.jpg")),
        16,
    ),
    "names with changed copies": (lambda: (images("{c}_{n}.jpg"), images("{c}_aug_{n}.jpg")), 32),
    "names beside a list of folds": (
        lambda: write("a.csv", "file,fold,patient_id\n", "{name},{two},{n}", images("{c}.{n}.jpg")),
        16,
    ),
    "splits in JSON": (
        lambda: write_json(
            "a.json", {x: [y["path"] for y in images("{c}/{id}.jpg")] for x in ("train", "val")}
        ),
        (16, 16, 0),
    ),
    "a test list with other columns": (
        lambda: (
            write("train.csv", "id,flash,target\n", "{stem},{two},{c}", images(FLAT)),
            write("test.csv", "id,flash\n", "{stem},{two}", images(FLAT)),
        ),
        16,
    ),
    "a test list with placeholders": (
        lambda: (
            write("train.csv", "id,target\n", "{stem},{c}", images(FLAT)),
            write("test.csv", "id,target\n", "{stem},0", images(FLAT)),
        ),
        16,
    ),
    "lists with other headings": (
        lambda: (
            write("train.csv", "file,species\n", "{name},{c}", images(FLAT)),
            write("val.csv", "file,Species\n", "{name},{c}", images(FLAT, 2)),
            write("test.csv", "", "{name},{c}", images(FLAT, 2)),
        ),
        (16, 4, 4),
    ),
    "a row number and an id": (
        lambda: write(
            "a.csv",
            "id,image_id,label\n",
            "{at},{stem},{c}",
            [x | {"at": 15 - at} for at, x in enumerate(images(FLAT))],
        ),
        16,
    ),
    "a flag for each split": (
        lambda: write(
            "a.csv",
            "file,y,is_val,is_test\n",
            "{name},{c},{v},{t}",
            [x | {"v": x["four"] == 1, "t": x["four"] == 2} for x in images(FLAT)],
        ),
        (8, 4, 4),
    ),
    "words as columns": (
        lambda: write("a.txt", "file label case\n", "{name} {c} p{n}", images(FLAT)),
        16,
    ),
    "an id before the path": (lambda: write("a.txt", "", "p{id} {name} {c}", images(FLAT)), 16),
    "annotations without a suffix": (
        lambda: [
            write("Annotation/{c}/{stem}".format(**x), "<bndbox>", "")
            for x in images("Images/{c}/{id}.jpg")
        ],
        16,
    ),
    "one-hot": (
        lambda: [
            write(
                f"{x}/_classes.csv",
                "filename, cat, dog\n",
                "{name}, {cat}, {dog}",
                images(x + "/{id}.jpg"),
            )
            for x in ("train", "valid")
        ],
        (16, 16, 0),
    ),
    "lines of JSON": (
        lambda: [
            write(
                f"{x}/metadata.jsonl",
                "",
                '{{"file_name": "{name}", "label": "{c}"}}',
                images(x + "/{c}{n}.jpg"),
            )
            for x in ("train", "test")
        ],
        (16, 0, 16),
    ),
    "a list for each split": (
        lambda: [write(f"lists/{x}.txt", "", "{name} {c}", images(FLAT)) for x in ("train", "val")],
        (16, 16, 0),
    ),
    "lists of splits alone": (
        lambda: [
            write(f"meta/{x}.txt", "", "{c}/{stem}", images("images/{c}/{id}.jpg"))
            for x in ("train", "test")
        ],
        (16, 0, 16),
    ),
    "spaces in paths": (
        lambda: write("a.txt", "", "{path}  {c}", images("my photos/a {id}.jpg")),
        16,
    ),
    "the label first": (lambda: write("a.txt", "", "{c} {name}", images(FLAT)), 16),
    "another machine's paths": (lambda: write("a.csv", "", "C:\\me\\{name},{c}", images(FLAT)), 16),
    "is_valid": (
        lambda: write("a.csv", "name,kind,is_valid\n", "{path},{c},{two}", images(FLAT)),
        (8, 8, 0),
    ),
    "a number and a name": (
        lambda: write("a.csv", "file,y,animal\n", "{name},{dog},{c}", images(FLAT)),
        16,
    ),
    "parts with a list": (
        lambda: write(
            "a.csv", "image_id,dx,sex\n", "{stem},{c},{two}", images("HAM_part_{two}/I_{id}.jpg")
        ),
        16,
    ),
    "patients' folders with a list": (
        lambda: write("a.csv", "path,label,patient\n", "{path},{c},{n}", images("x{n}/{id}.jpg")),
        16,
    ),
    "a list that labels only the test": (
        lambda: (
            images("train/{c}/{id}.jpg"),
            write("val/a.txt", "", "{name}\t{c}\t{two}", images("val/images/{id}.jpg")),
        ),
        (16, 16, 0),
    ),
    "captions beside class folders": (
        lambda: write(
            "metadata.csv", "file_name,text,width\n", "{path},a {id},12", images("{c}/{id}.jpg")
        ),
        16,
    ),
    "a log beside class folders": (
        lambda: write("results.csv", "epoch,loss\n", "{n},0.{two}", images("{c}/{n}.jpg")),
        16,
    ),
    "Label Studio": (lambda: write_json("export.json", [*map(task, images(FLAT))]), 16),
    "Label Studio's CSV": (
        lambda: write(
            "export.csv",
            "annotation_id,annotator,choice,id,image\n",
            "{id},1,{c},{id},/data/local-files/?d=set/{path}",
            images(FLAT),
        ),
        16,
    ),
    "FiftyOne": (
        lambda: write_json(
            "labels.json",
            {"classes": [*COLOURS], "labels": {x["stem"]: x["dog"] for x in images(FLAT)}},
        ),
        16,
    ),
    "a mapping": (lambda: write_json("labels.json", {x["name"]: x["c"] for x in images(FLAT)}), 16),
    "CVAT": (
        lambda: write(
            "annotations.xml",
            "<annotations>{}</annotations>".format(
                "".join(
                    '<image name="{name}"><tag label="{c}"/></image>'.format(**x)
                    for x in images(FLAT)
                )
            ),
            "",
        ),
        16,
    ),
}


# How to write each, what the message says, and the settings that settle it.
STOPPED = {
    "sites": (
        lambda: images("site{two}/{c}/{id}.jpg"),
        "--labels inner-folders",
        {"labels": "inner-folders"},
    ),
    "a repository": (
        lambda: (images("images/{c}/{id}.jpg"), images("logo/{id}.jpg", 1)),
        "--labels inner-folders",
        {"labels": "inner-folders"},
    ),
    "names across folders": (
        lambda: images("site{two}/{c}_{id}.jpg"),
        "--labels names",
        {"labels": "names"},
    ),
    "a list against folders": (
        lambda: write("a.csv", "path,label\n", "{path},{c}", images("site{two}/{id}.jpg")),
        "--labels label: .*\n  --labels folders",
        {"labels": "label"},
    ),
    "two columns": (
        lambda: write("a.csv", "path,animal,room\n", "{path},{c},r{four}", images(FLAT)),
        "--labels animal: .*\n  --labels room",
        {"labels": "Animal"},
    ),
    "two lists": (
        lambda: (
            write("a.csv", "", "{path},{c}", rows := images(FLAT)),
            write("b.csv", "", "{path},{two}", rows),
        ),
        "another label than b.csv.*--include",
        {"include": ["a.csv"]},
    ),
    "an extra set": (
        lambda: (images("train/{c}/{id}.jpg"), images("extra/{c}/{id}.jpg")),
        "mixes the splits.*--exclude",
        {"exclude": ["Extra"]},
    ),
    "a test beside the classes": (
        lambda: (images("{c}/{id}.jpg"), images("test/{id}.jpg")),
        "--exclude 'test'",
        {"exclude": ["test/*"]},
    ),
    "a code in the names": (
        lambda: images("x{id}{c}.jpg"),
        "no labels.*--labels",
        {"labels": r"\d(\D+)\.jpg"},
    ),
    "a copy inside": (
        lambda: (images("{c}/{id}.jpg"), images("again/{c}/{id}.jpg")),
        "--exclude 'again'",
        {"exclude": ["again"]},
    ),
    "a number that may be the class": (
        lambda: images("{c}{two}_{id}.jpg"),
        "--labels names: .*\n  --labels .*'cat0'",
        {"labels": "names"},
    ),
    "names against a column": (
        lambda: write("a.csv", "path,room\n", "{path},r{two}", images("{c}.{n}.jpg")),
        "--labels room: .*\n  --labels names",
        {"labels": "names"},
    ),
    "one-hot beside a column": (
        lambda: write("a.csv", "path,room,cat,dog\n", "{path},r{four},{cat},{dog}", images(FLAT)),
        "--labels one-hot: .*\n  --labels room",
        {"labels": "one-hot"},
    ),
    "a stray list": (
        lambda: write("a.csv", "path,set\n", "{path},A{two}", images("{c}/{id}.jpg")),
        "the split 'A0'.*--exclude 'a.csv'",
        {"exclude": ["a.csv"]},
    ),
    "YOLO": (
        lambda: [
            write(f"labels/{x['stem']}.txt", "0 0.5 0.5 0.2 0.2", "")
            for x in images("images/{c}{n}.jpg")
        ],
        "detection data",
        {"labels": "names"},
    ),
    "boxes in a CSV file": (
        lambda: write("a.csv", "filename,class,xmin\n", "{name},{c},{id}", images(FLAT)),
        "detection data",
        {"labels": "class"},
    ),
}


REFUSED = {
    "detection data: a.json": lambda: write_json(
        "a.json",
        {
            "images": [{"file_name": x["name"]} for x in images(FLAT)],
            "annotations": [{"bbox": [1]}],
        },
    ),
    "nearly all its images in 'images'": lambda: (images(FLAT, 30), images("logo/{id}.jpg", 2)),
    "no images in 'bird'": lambda: (images("{c}/{id}.jpg"), images("bird/{id}.tga")),
    "segmentation": lambda: masks(images(FLAT), "masks/{id}.png"),
    "several labels each.*'cat 0'": lambda: write(
        "a.csv", "", "{path},{c}{more}", [x | {"more": " 0" * x["two"]} for x in images(FLAT)]
    ),
    "several labels each.*'cat.0'": lambda: write("a.csv", "", "{path},{c}|{two}", images(FLAT)),
    "several labels each: Line": lambda: write(
        "a.csv", "path,cat,dog,dark\n", "{path},{cat},{dog},{two}", images(FLAT)
    ),
    "does not read a.xlsx": lambda: (images(FLAT), write("a.xlsx", "", "")),
    "no class folders": lambda: (images("IMG_{id}.jpg"), images("DSC{id}.jpg")),
    "1 of the 17 files.*missing: 'dog/gone.jpg'": lambda: write(
        "a.csv", "dog/gone.jpg,dog\n", "{path},{c}", images(FLAT)
    ),
}
