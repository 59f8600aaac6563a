"""The rows of a list of images, from CSV, plain text, JSON, JSON Lines or XML."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hesm.core import InputError
from hesm.data import Row, parse_rows
from hesm_sources.contents import has_image_suffix

LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".json", ".jsonl", ".xml")
NOT_BY_PEOPLE = ("predictions", "drafts")  # in Label Studio's exports


def read_records(path: Path, text: str) -> list[Row]:
    """Records become a row of headings and a row for each, numbered from 1."""
    try:
        match path.suffix.lower():
            case ".json":
                return _as_rows(_records_in(json.loads(text)))
            case ".jsonl":
                return _as_rows([json.loads(line) for line in text.splitlines() if line.strip()])
            case ".xml":  # as CVAT writes it
                images = ElementTree.fromstring(text).iter("image")
                return _as_rows([x.attrib | {"tags": [y.get("label") for y in x]} for x in images])
    except (ValueError, RecursionError, ElementTree.ParseError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    rows = parse_rows(text, path)
    is_one_column = 2 * sum(len(row.cells) > 1 for row in rows) <= len(rows)
    return (
        [Row(x.line, _split_at_spaces(" ".join(x.cells))) for x in rows] if is_one_column else rows
    )


def _split_at_spaces(line: str) -> list[str]:
    """A path or a label may have spaces too, so the line is first cut where the path ends."""
    ends = (word.end() for word in re.finditer(r"\S+", line) if has_image_suffix(word[0]))
    if (end := next(ends, None)) is None:
        return line.split()
    if not (rest := line[end:].strip()):  # the label, if there is one, comes first
        first, *others = line.split(maxsplit=1)
        return [line] if "/" in first else [first, *others]
    is_text = re.search(r"[^\W\d]", rest) and not re.search(r"\s(train|val|test)\w*$", rest, re.I)
    return [line[:end], *(re.split(r"\s{2,}", rest) if is_text else rest.split())]


def _records_in(content: Any) -> list[Any]:
    """The longest list or mapping that the file has."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else []
    values = list(content.values())
    if all(isinstance(x, list) and all(isinstance(y, str) for y in x) for x in values):
        if not any(map(has_image_suffix, content)):  # each class lists its images
            return [{"path": x, "label": label} for label, paths in content.items() for x in paths]
    elif isinstance(inner := max(values, key=_length), list | dict) and len(inner) > len(content):
        records, names = _records_in(inner), content.get("classes")
        if isinstance(inner, dict) and isinstance(names, list):  # as FiftyOne writes them
            named = dict(enumerate(names))
            return [x | {"label": named.get(x.get("label"), x.get("label"))} for x in records]
        return records
    return [
        {"path": key} | (x if isinstance(x, dict) else {"label": x}) for key, x in content.items()
    ]


def _length(value: Any) -> int:
    return len(value) if isinstance(value, list | dict) else 0


def _as_rows(records: list[Any]) -> list[Row]:
    """A column for each innermost key. Several values of one key are joined by bars."""
    flat = []
    for record in records:
        fields: dict[str, dict[str, None]] = defaultdict(dict)
        named = (
            {f"column {at + 1}": x for at, x in enumerate(record)}
            if isinstance(record, list)
            else record
        )
        for key, value in _leaves("path", named):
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
        yield key, str(value)
