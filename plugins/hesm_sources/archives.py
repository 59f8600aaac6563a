"""The files in a zip or tar file.

The members are copied into one file in the cache. Their names are never used as paths, so no
archive can make hesm write anywhere else.
"""

import io
import json
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hesm.core import InputError
from hesm.data import Files, Tree, cached, file_version, is_clutter, may_be_image, require_room
from hesm_sources.contents import Contents

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
MAX_BYTES = 200 * 10**9
MAX_MEMBERS = 5_000_000
MAX_MEMBER_BYTES = 10**9
MAX_EXPANSION = 200  # times the archive's size, once it is past MAX_MEMBER_BYTES
UTF8_FLAG = 0x800


def unpacked(path: Path, rules: int) -> Contents:
    with reporting_damage(path):
        is_archive = tarfile.is_tarfile(path) or zipfile.is_zipfile(path)
    if not is_archive:
        raise InputError(
            f"{path} is not a data set that hesm reads, or it is damaged. Give a folder of "
            "images, a zip or tar file of one, a CSV file, an .npz file or IDX files."
        )
    version = file_version(path)
    folder = cached(str(path), version, f"members-{rules}", lambda to: _unpack(path, to, rules))
    spans = json.loads((folder / "spans.json").read_text())
    tree: Tree = {(): []}
    others = []
    for name in sorted(spans):
        *place, file = name.split("/")
        for depth in range(len(place)):
            tree.setdefault(tuple(place[: depth + 1]), [])
        if file and may_be_image(file):
            tree[tuple(place)].append(file)
        elif file:
            others.append(name)

    def store(names: Sequence[str]) -> Files:
        return Files(str(folder / "members"), names, [spans[name] for name in names])

    return Contents(path, tree, others, version, store)


def _unpack(path: Path, folder: Path, rules: int) -> None:
    """Write the members end to end, and where each lies. A folder's name ends in a slash."""
    spans = {}
    members = _tar_members(path) if tarfile.is_tarfile(path) else _zip_members(path, rules)
    with reporting_damage(path), (folder / "members").open("wb") as file:
        for name, content in members:
            # Beside a slash, a backslash is half of a letter in some Asian code page.
            name = name if rules > 1 and "/" in name else name.replace("\\", "/")
            parts = [part for part in name.split("/") if part not in ("", ".")]
            if ".." in parts:
                raise InputError(f"{path} has a member outside itself, {name!r}. Pack it again.")
            if not parts or any(map(is_clutter, parts)):
                continue
            start = file.tell()
            if content is None:
                spans["/".join(parts) + "/"] = start, 0
            elif rules > 1 or may_be_image(parts[-1]):
                shutil.copyfileobj(content, file)
                spans["/".join(parts)] = start, file.tell() - start
    (folder / "spans.json").write_text(json.dumps(spans))


def _zip_members(path: Path, rules: int) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        total = sum(member.file_size for member in members)
        check_limits(path, total, len(members), max((x.file_size for x in members), default=0))
        require_room(total, f"Unpacking {path}")
        for member in members:
            with archive.open(member) as content:
                yield _zip_name(member, rules), None if member.is_dir() else content


def _zip_name(member: zipfile.ZipInfo, rules: int) -> str:
    """Without the flag, a name is in code page 437. But macOS writes UTF-8 without saying so."""
    if member.flag_bits & UTF8_FLAG:
        return member.filename
    if rules == 1:
        return member.filename.encode("cp437", "replace").decode("utf-8", "backslashreplace")
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _tar_members(path: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    total = 0
    with tarfile.open(path) as archive:
        for count, member in enumerate(archive, start=1):
            total += member.size
            check_limits(path, total, count, member.size)
            if member.isdir():
                yield member.name, None
            elif member.isfile() or member.islnk() or member.issym():
                try:
                    yield member.name, archive.extractfile(member)
                except KeyError:
                    raise InputError(
                        f"In {path}, {member.name!r} is a link to a file outside the archive. "
                        "Pack it again with the files themselves (tar -h)."
                    ) from None
        # tarfile takes a cut between two members for the end. Compressed streams notice it.
        is_plain = isinstance(archive.fileobj, io.BufferedReader)
        if is_plain and path.stat().st_size < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("its end is missing")


def check_limits(path: Path, total: int, members: int = 0, largest: int = 0) -> None:
    most = min(MAX_BYTES, max(MAX_EXPANSION * path.stat().st_size, MAX_MEMBER_BYTES))
    for amount, limit, what in (
        (largest, MAX_MEMBER_BYTES, "bytes in one member"),
        (members, MAX_MEMBERS, "members"),
        (total, most, "unpacked bytes for an archive of its size"),
    ):
        if amount > limit:
            raise InputError(
                f"{path} is over the limit of {limit:,} {what}. "
                "If you trust it, unpack it yourself and give the folder."
            )


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    kinds = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
    try:
        yield
    except (*kinds, RuntimeError) as error:  # zipfile's for passwords and unknown compression
        raise InputError(f"Cannot unpack {path}: {error}. Get or pack it again.") from None
