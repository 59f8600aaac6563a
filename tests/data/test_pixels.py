"""Each file is read as a viewer shows it."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hesm.data import Shape
from hesm.data.pixels import as_shown, fit, open_image, upright_size


def read(path, shape):
    with open_image(path) as image:
        return fit(as_shown(image), Shape(*shape))


def palette(**info):
    image = Image.new("P", (4, 4), 1)
    image.putpalette([0, 0, 0, 200, 100, 50])
    image.info |= info
    return image


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("grey.png", Image.new("L", (4, 4), 90), (90, 90, 90)),
        ("bits.png", Image.new("1", (4, 4), 1), (255, 255, 255)),
        ("deep.png", Image.new("I;16", (4, 4), 100 * 257), (100, 100, 100)),
        ("float.tiff", Image.new("F", (4, 4), 0.2), (51, 51, 51)),
        ("palette.gif", palette(), (200, 100, 50)),
        ("clear.png", palette(transparency=1), (255, 255, 255)),
        ("alpha.png", Image.new("RGBA", (4, 4), (255, 0, 0, 51)), (255, 204, 204)),
        ("grey-alpha.png", Image.new("LA", (4, 4), (0, 0)), (255, 255, 255)),
        ("print.JPG", Image.new("CMYK", (4, 4), (0, 255, 255, 0)), (255, 0, 0)),
    ],
)
def test_colour_modes(name, image, colour):
    image.save(name)
    assert np.abs(read(name, (2, 3, 3)).astype(int) - colour).max() <= 1


@pytest.mark.parametrize("mode", ["F", "I"])
def test_32_bit_values_are_not_clipped_in_silence(mode):
    Image.new(mode, (4, 4), 120).save("a.tiff")
    with pytest.raises(ValueError, match="no agreed white"):
        read("a.tiff", (4, 4, 1))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_exif_rotation(suffix):
    stored = np.zeros((16, 32), np.uint8)
    stored[:, :16] = 255  # the left half, which a quarter turn to the right puts on top
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored).save(f"a.{suffix}", exif=exif)
    with open_image(f"a.{suffix}") as image:
        assert upright_size(image) == (32, 16)
    shown = read(f"a.{suffix}", (32, 16, 1))
    assert shown[:12].min() > 240
    assert shown[20:].max() < 15


def test_a_large_jpeg_decoded_at_a_reduced_scale_is_nearly_the_same():
    coarse = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    Image.fromarray(coarse).resize((1600, 1200)).save("large.jpg")
    with open_image("large.jpg") as image:
        reduced = as_shown(image, side=32)
        assert reduced.width < 1600
        difference = fit(reduced, Shape(24, 32, 3)).astype(int) - read("large.jpg", (24, 32, 3))
    assert np.abs(difference).mean() < 1


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    Image.new("L", (1, 1)).save("huge.png")
    png = Path("huge.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    Path("huge.png").write_bytes(
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    )
    with pytest.raises(ValueError, match="limit of 150,000,000 pixels"):
        open_image("huge.png")
