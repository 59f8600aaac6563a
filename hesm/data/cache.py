"""The folder for what can be made again: downloads, unpacked archives and decoded images."""

import os
import shutil
import uuid
import zlib
from collections.abc import Callable
from functools import partial, reduce
from hashlib import blake2b
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_cache_path

from hesm.core import InputError

CHECKSUMS = "checksums"
LARGEST_SUMMED = 2**30  # bytes; a larger file would take too long, and goes by its size and time
SOURCES_IN_USE = 8  # a process keeps its claim on the latest few

_in_use: dict[Path, BaseFileLock] = {}


def cache_folder(*names: str) -> Path:
    folder = Path(os.environ.get("HESM_CACHE") or user_cache_path("hesm"), *names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the cache {folder}: {error.strerror}. Set HESM_CACHE to another folder."
        ) from None
    return folder


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def file_version(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def cached(source: str, version: str, variant: str, fill: Callable[[Path], None]) -> Path:
    """The folder that `fill` wrote for this version of a source. A damaged one is written again."""
    home, current = cache_folder("data", digest(source)), digest(version)
    entry, draft = home / f"{current}-{variant}", home / "partial"
    if not os.access(home, os.W_OK):
        raise InputError(f"Cannot write to the cache {home}. Set HESM_CACHE to another folder.")
    with FileLock(home.with_suffix(".lock")):  # so a draft that is there is from a killed run
        _use(entry)
        for other in home.iterdir():
            if not other.name.startswith(current) and not _is_in_use(other):
                shutil.rmtree(other, ignore_errors=True)
        if not _is_whole(entry):
            shutil.rmtree(entry, ignore_errors=True)
            draft.mkdir()
            try:
                fill(draft)
                (draft / CHECKSUMS).write_bytes(_checksums(draft))
                draft.rename(entry)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return entry


def _checksums(folder: Path) -> bytes:
    files = (x for x in sorted(folder.rglob("[!.]*")) if x.is_file() and x.name != CHECKSUMS)
    return "\n".join(f"{x.relative_to(folder)} {_checksum(x)}" for x in files).encode()


def _checksum(path: Path) -> str:
    if (status := path.stat()).st_size > LARGEST_SUMMED:
        return f"{status.st_size} {status.st_mtime_ns}"
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 2**20), b"")
        return str(reduce(lambda total, block: zlib.crc32(block, total), blocks, 0))


def _is_whole(entry: Path) -> bool:
    try:
        return (entry / CHECKSUMS).read_bytes() == _checksums(entry)
    except OSError:
        return False


def _users(entry: Path) -> tuple[Path, str]:
    """The folder of the locks that processes hold on an entry, and how their names begin."""
    return cache_folder("users"), f"{entry.parent.name}-{entry.name.partition('-')[0]}"


def _use(entry: Path) -> None:
    """Keep other processes from removing this version, which our workers may yet open."""
    folder, start = _users(entry)
    lock = FileLock(folder / f"{start}-{uuid.uuid4().hex}", thread_local=False)
    lock.acquire()
    finished = [_in_use.pop(entry.parent, None)]
    _in_use[entry.parent] = lock
    if len(_in_use) > SOURCES_IN_USE:
        finished.append(_in_use.pop(next(iter(_in_use))))
    for each in filter(None, finished):
        each.release()
        Path(each.lock_file).unlink(missing_ok=True)


def _is_in_use(entry: Path) -> bool:
    folder, start = _users(entry)
    for path in folder.glob(f"{start}-*"):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            return True
        path.unlink(missing_ok=True)
    return False


def require_room(size: int, purpose: str) -> None:
    folder = cache_folder()
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"{purpose} needs {size / 1e9:,.1f} GB, but the cache {folder} has {free / 1e9:,.1f} GB"
            " free. Make room, or set HESM_CACHE to a folder on a larger disk."
        )
