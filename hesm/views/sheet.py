"""A few images of each class, beside the classes' names."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from hesm.data.survey import SHEET_CLASSES
from hesm.views.canvas import label, new_figure, render, styled

INCHES = 6.0  # across the images


def sheet_figure(mosaic: Image.Image, classes: Sequence[str]) -> Figure:
    """`mosaic` has a row for each of the first classes."""
    names = [label(each, 24) for each in classes[:SHEET_CLASSES]]
    height = max(INCHES * mosaic.height / mosaic.width, 0.2 * len(names))
    figure, panel = new_figure(INCHES + 0.6 + 0.08 * max(map(len, names)), height + 0.5)
    panel.imshow(mosaic, interpolation="none")
    panel.set_yticks((np.arange(len(names)) + 0.5) * mosaic.height / len(names), names)
    panel.set_xticks([])
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    if len(names) < len(classes):
        panel.set_title(f"The first {len(names)} of {len(classes):,} classes")
    return figure


def sheet_file(mosaic: Image.Image, classes: Sequence[str]) -> bytes:
    with styled():
        return render(sheet_figure(mosaic, classes), "png")
