"""`hesm.export`."""

from dataclasses import dataclass
from pathlib import Path

from hesm.core import InputError, unknown
from hesm.core.files import PathLike
from hesm.core.registry import installed
from hesm.runs.folder import write_output
from hesm.runs.model import open_model


@dataclass(frozen=True)
class Export:
    path: str
    format: str
    bytes: int
    largest_difference: float  # between its logits and PyTorch's


def export(run: PathLike, output: PathLike, format: str | None = None) -> Export:
    """Write a run's model as one file that needs no hesm.

    Args:
        run: The folder of a finished search or training on images.
        output: The file to write. Only an earlier export is overwritten.
        format: "onnx", "pt2", or a plugin's. By default, the suffix of `output`, or "onnx".

    Returns:
        The file's `path`, `format` and `bytes`, and the `largest_difference` from PyTorch.
    """
    path, formats = Path(output).expanduser(), installed().names("exporter")
    suffix = path.suffix.lower().lstrip(".")
    format = (format or (suffix if suffix in formats else "onnx")).lower()
    if format not in formats:
        raise unknown("format", format, formats)
    if suffix in formats and suffix != format:
        raise InputError(f"{path} is not a name for the format {format}. End it in .{format}.")
    if path.exists() and (suffix != format or path.is_dir()):
        raise InputError(f"{path} exists and is not an earlier export. Name a .{format} file.")
    content, difference = open_model(run).exported(format)
    write_output(path, content)
    return Export(str(path), format, len(content), difference)
