"""The rows of a list of images, from CSV, plain text, JSON, JSON Lines or XML."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hesm.core import InputError
from hesm.data import SPLIT_NAMES, Row, parse_rows
from hesm_sources.contents import has_image_suffix

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".lst")
LIST_SUFFIXES = (*TEXT_SUFFIXES, ".json", ".jsonl", ".xml")
NOT_BY_PEOPLE = ("predictions", "drafts")  # in Label Studio's exports


def read_tables(path: Path, text: str) -> list[list[Row]]:
    """The ways to cut it into rows and cells, the likeliest first."""
    try:
        match path.suffix.lower():
            case ".json":
                return [_as_rows(_records_in(json.loads(text)))]
            case ".jsonl":
                return [_as_rows(list(_json_lines(text)))]
            case ".xml":  # as CVAT writes it
                images = ElementTree.fromstring(text).iter("image")
                return [
                    _as_rows([x.attrib | {"tags": [y.get("label") for y in x]} for x in images])
                ]
    except (ValueError, RecursionError, ElementTree.ParseError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    rows = parse_rows(text, path)
    if 2 * sum(len(row.cells) > 1 for row in rows) > len(rows):
        return [rows]
    lines = {row.line: " ".join(row.cells) for row in rows}
    return [_cut_around_paths(lines), [Row(number, x.split()) for number, x in lines.items()]]


def _json_lines(text: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not JSON ({error.msg})") from None


def _cut_around_paths(lines: dict[int, str]) -> list[Row]:
    """Paths and labels may have spaces. Words are columns only if all lines have as many."""
    pieces = {number: _path_and_rest(line) for number, line in lines.items()}
    rests = [each[1] for each in pieces.values() if each]
    is_even = len({len(each.split()) for each in rests}) == 1
    gap = r"\s+" if is_even and all(map(_has_columns, rests)) else r"\s{2,}"
    rows = []
    for number, line in lines.items():
        match pieces[number]:
            case None:
                cells = line.split()
            case path, "":  # the label, if there is one, comes first
                cells = [path] if "/" in path.split()[0] else path.split(maxsplit=1)
            case path, rest:
                cells = [path, *re.split(gap, rest)]
        rows.append(Row(number, cells))
    return rows


def _path_and_rest(line: str) -> tuple[str, str] | None:
    ends = (word.end() for word in re.finditer(r"\S+", line) if has_image_suffix(word[0]))
    return next(((line[:end], line[end:].strip()) for end in ends), None)


def _has_columns(text: str) -> bool:
    """As `cat p12` and `cat test` have, and `golden retriever` has not."""
    return any(word.lower() in SPLIT_NAMES or re.search(r"\d", word) for word in text.split())


def _records_in(content: Any) -> list[Any]:
    if not isinstance(content, dict) or not content:
        return content if isinstance(content, list) else []
    if all(key.lower() in SPLIT_NAMES for key in content):
        return [{"split": key} | _fields(x) for key in content for x in _records_in(content[key])]
    if not any(map(has_image_suffix, content)):
        if all(map(_is_list_of_text, content.values())):  # each class lists its images
            return [{"path": x, "label": label} for label in content for x in content[label]]
        if _length(inner := max(content.values(), key=_length)) > len(content):
            return _with_class_names(_records_in(inner), content.get("classes"))
    fields = {key: x if isinstance(x, dict) else {"label": x} for key, x in content.items()}
    return [{"path": key} | each for key, each in fields.items()]


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _with_class_names(records: list[Any], names: Any) -> list[Any]:
    """As FiftyOne writes them: a list of classes, and each image's place in it."""
    for record in records if _is_list_of_text(names) else ():
        if isinstance(record, dict) and record.get("label") in range(len(names)):
            record["label"] = names[int(record["label"])]
    return records


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, list):
        return {f"column {at + 1}": each for at, each in enumerate(record)}
    return record if isinstance(record, dict) else {"path": record}


def _length(value: Any) -> int:
    return len(value) if isinstance(value, list | dict) else 0


def _as_rows(records: list[Any]) -> list[Row]:
    """A column for each innermost key. Several values of one key are joined by bars."""
    flat = []
    for record in records:
        fields: dict[str, dict[str, None]] = defaultdict(dict)
        for key, value in _leaves("", _fields(record)):
            fields[key][value] = None
        flat.append({key: "|".join(values) for key, values in fields.items()})
    headings = list(dict.fromkeys(key for each in flat for key in each))
    rows = (Row(at, [each.get(key, "") for key in headings]) for at, each in enumerate(flat, 1))
    return [Row(0, headings), *rows]


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name in value:
            if name not in NOT_BY_PEOPLE:
                yield from _leaves(name, value[name])
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(key, each)
    elif value is not None:
        yield key, str(value).strip()
