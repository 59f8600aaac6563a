"""Reading and writing files, with errors that a user can act on."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hesm.core.errors import InputError, storing

PathLike = str | os.PathLike[str]


def read_text(path: Path, opener: Callable[[], Any] | None = None) -> str:
    """`opener` opens a file that is not on the disk by that name, such as an archive's member."""
    try:
        with io.TextIOWrapper(opener() if opener else path.open("rb"), "utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that a kill or a full disk leaves either the old content or the new."""
    draft = path.with_name(f".{path.name}.partial")
    with storing(path):
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
