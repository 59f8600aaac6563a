"""The errors that hesm raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong. The message names the cause and the way out."""


class SearchError(RuntimeError):
    """The input was accepted, but no result can come of it."""


class StorageError(SearchError):
    """The run's folder cannot be written. It stops the run, and is no trial's fault."""


@contextmanager
def storing(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {error.filename or path}: {error.strerror}. Once that is mended, "
            "`hesm resume` goes on from here."
        ) from error


def unknown(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones."""
    names = sorted(valid)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Valid: {', '.join(names) or 'none'}.")
