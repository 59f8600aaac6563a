from torch import nn

from hesm.core import CategoricalSpace, InputError, Picks
from hesm.nn import Context, NetworkSpec, TrainableSpace

WIDTHS = (8, 16, 32, 64)
LAYERS = 3


class Example(CategoricalSpace, TrainableSpace[Picks]):
    """A few convolutions, each of a searched width. An architecture is the widths' indices."""

    sizes = (len(WIDTHS),) * LAYERS

    def format(self, architecture: Picks) -> str:
        return "|".join(str(WIDTHS[pick]) for pick in architecture)

    def parse(self, text: str) -> Picks:
        try:
            picks = tuple(WIDTHS.index(int(width)) for width in text.split("|"))
        except ValueError:
            picks = ()
        if len(picks) != LAYERS:
            raise InputError(f"{text!r} is not a list of widths, such as 8|16|32.")
        return picks

    def network(self, architecture: Picks, context: Context) -> NetworkSpec:
        widths = [WIDTHS[pick] for pick in architecture]

        def build() -> nn.Module:
            layers: list[nn.Module] = []
            for inputs, outputs in zip([context.image.colours, *widths], widths, strict=False):
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)]
                layers += [nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True)]
            head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], context.classes)
            return nn.Sequential(*layers, *head)

        return NetworkSpec(build, context.image, context.recipe, f"{LAYERS} convolutions")
