"""`hesm.report`."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hesm.core import InputError, unknown
from hesm.core.files import PathLike
from hesm.runs.folder import write_output
from hesm.runs.stored import REPORT_FILE, StoredRun
from hesm.views.mlflow.client import Address, MlflowRun


@dataclass(frozen=True)
class Reported:
    page: str
    figures: list[str]
    mlflow_run_id: str | None
    notes: list[str]


def report(
    run: PathLike,
    output: PathLike | None = None,
    *,
    figures: PathLike | None = None,
    format: str | None = None,
    tracking: bool = True,
) -> Reported:
    """Write one self-contained HTML page about a run, finished or not.

    Args:
        run: The run folder.
        output: The page to write. By default, `report.html` in the run folder.
        figures: A folder in which each figure is also saved as a file.
        format: The format of those files: "svg" (the default), "pdf" or "png".
        tracking: Whether to add the page to the run in MLflow.

    Returns:
        The paths of the `page` and the `figures`.
    """
    stored = StoredRun.open(run)
    path = Path(output).expanduser() if output else stored.folder / REPORT_FILE
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} is not a name for a page. End it in .html.")

    if format and not figures:
        raise InputError("The format is that of the figures. Name their folder with --figures.")

    from hesm.views import canvas
    from hesm.views.report.page import Page

    format = (format or "svg").lower().lstrip(".")
    if format not in canvas.FORMATS:
        raise unknown("format", format, canvas.FORMATS)
    saved = []
    with canvas.styled():
        page = Page(stored)
        write_output(path, page.html().encode())
        shared = page.html(with_samples=False) if tracking and stored.mlflow else None
        if figures:
            for each in (*page.graphs, *page.samples, *page.charts):
                saved.append(Path(figures, f"{each.name}.{format}").expanduser())
                write_output(saved[-1], canvas.render(each.figure, format))
    run_id, notes = _log(stored, path.name, shared) if shared else (None, [])
    return Reported(str(path), list(map(str, saved)), run_id, notes)


def _log(stored: StoredRun, name: str, page: str) -> tuple[str | None, list[str]]:
    """The MLflow run that took the page, or why none did. The user's images are not sent."""
    assert stored.mlflow
    address = Address.choose(stored.mlflow)
    try:
        run = MlflowRun.of_journal(address, stored.mlflow)
        with TemporaryDirectory() as folder:
            Path(folder, name).write_bytes(page.encode())
            run.log_files([Path(folder, name)])
    except Exception as error:
        return None, [f"MLflow at {address.shown} did not get it ({address.explain(error)})."]
    return run.id, []
