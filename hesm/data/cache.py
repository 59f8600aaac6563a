"""The folder for what can be made again: downloads, unpacked archives and decoded images."""

import os
import shutil
import tempfile
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_cache_path

from hesm.core import InputError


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
    """The folder that `fill` wrote for this version of a source. Older versions are removed."""
    home = cache_folder("data", digest(source))
    current = digest(version)
    entry = home / f"{current}-{variant}"
    if not entry.exists():
        for other in home.iterdir():
            if not other.name.startswith(current):
                shutil.rmtree(other, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=f"{current}-partial-", dir=home) as partial:
            fill(Path(partial))
            try:
                Path(partial).rename(entry)
            except OSError:
                if not entry.exists():  # else another process got there first
                    raise
    return entry


def require_room(size: int, purpose: str) -> None:
    folder = cache_folder()
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"{purpose} needs {size / 1e9:,.1f} GB, but the cache {folder} has {free / 1e9:,.1f} GB"
            " free. Make room, or set HESM_CACHE to a folder on a larger disk."
        )
