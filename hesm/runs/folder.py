"""Where output goes. An existing folder is never overwritten."""

import itertools
import time
from pathlib import Path

from hesm.core import InputError
from hesm.core.errors import StorageError, storing
from hesm.core.files import PathLike, replace_file


class NewFolder:
    """Checked at once but made only by `claim`, so that bad input leaves nothing behind."""

    def __init__(self, out: PathLike | None) -> None:
        self._out = None if out is None else Path(out).expanduser()
        if self._out and self._out.exists() and (self._out.is_file() or any(self._out.iterdir())):
            raise _taken(self._out)

    def claim(self, name: str, first_file: str) -> Path:
        """Creating the first file settles which of two processes has the folder."""
        stem = f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{name}"
        for number in itertools.count(1):
            folder = self._out or Path(stem + f"-{number}" * (number > 1))
            try:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / first_file).touch(exist_ok=False)
                return folder
            except OSError as error:
                if not (folder / first_file).exists():
                    raise InputError(
                        f"Cannot write to {folder}: {error.strerror}. Name another folder."
                    ) from None
                if self._out:
                    break
        raise _taken(folder)


def write_output(path: Path, content: bytes) -> None:
    """A file whose place the user has chosen."""
    try:
        with storing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    except StorageError as error:
        reason = getattr(error.__cause__, "strerror", error)
        raise InputError(f"Cannot write {path}: {reason}. Name another place.") from None


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder} already exists, and is never overwritten. Name a new folder.")
