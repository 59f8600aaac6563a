"""Each file is read as a viewer shows it."""

import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import onnxruntime
import pillow_heif
import pytest
import tifffile
from helpers import QUICK, colour_arrays
from PIL import Image, ImageCms

import hesm
from hesm.data import Files, PixelRule, Shape, find, load
from hesm.data.pixels import fit

RULE = PixelRule()


def picture(path, side=None, rules=2):
    return Files("", [str(path)]).read(0, rules, side)


def read(path, shape, rule=RULE):
    return fit(rule.shown(picture(path, rules=rule.rules)), Shape(*shape))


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
    with pytest.raises(
        ValueError, match="run from 120 to 120, but the training images have 8 bits"
    ):
        read("a.tiff", (4, 4, 1))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_exif_rotation(suffix):
    stored = np.zeros((16, 32), np.uint8)
    stored[:, :16] = 255  # the left half, which a quarter turn to the right puts on top
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored).save(f"a.{suffix}", exif=exif)
    assert picture(f"a.{suffix}").upright_size == (32, 16)
    shown = read(f"a.{suffix}", (32, 16, 1))
    assert shown[:12].min() > 240
    assert shown[20:].max() < 15


def test_a_large_jpeg_decoded_at_a_reduced_scale_is_nearly_the_same():
    coarse = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    Image.fromarray(coarse).resize((1600, 1200)).save("large.jpg")
    reduced = RULE.shown(picture("large.jpg", side=32))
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
        picture("huge.png")


def write_set(save, suffix, images=None):
    """The colour images of three classes, each saved by `save`."""
    images, labels = colour_arrays(6) if images is None else (images, colour_arrays(6)[1])
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        Path(f"d/{label}").mkdir(parents=True, exist_ok=True)
        save(f"d/{label}/{number:02}.{suffix}", image)
    return images


def stretched(images):
    return (images - images.min()) * (255 / np.ptp(images))


DEEP = {
    "12-bit colour PNG": ("png", lambda x, y: imagecodecs.imwrite(x, y.astype("u2") * 16)),
    "12-bit colour TIFF": (
        "tif",
        lambda x, y: tifffile.imwrite(x, y.astype("u2") * 16, compression="lzw"),
    ),
    "planes": (
        "tif",
        lambda x, y: tifffile.imwrite(
            x, y.transpose(2, 0, 1) + np.uint16(30_000), photometric="rgb", planarconfig="separate"
        ),
    ),
    "signed": ("tif", lambda x, y: tifffile.imwrite(x, y.astype("i2") * 8 - 1024)),
    "kelvin": (
        "tif",
        lambda x, y: tifffile.imwrite(x, y.astype("f4") / 9 + 280, photometric="rgb"),
    ),
    "faint": ("tif", lambda x, y: tifffile.imwrite(x, y.astype("f4") / 1e5, photometric="rgb")),
}


@pytest.mark.parametrize("kind", DEEP)
def test_any_narrow_range_keeps_its_contrast_by_one_rule_for_the_set(kind):
    images = write_set(DEEP[kind][1], DEEP[kind][0])
    assert np.abs(load(find("d")).images - stretched(images)).max() <= 1


@pytest.mark.parametrize("scale", [np.uint16(16), np.float32(1e-4)])
def test_so_does_one_in_arrays(scale):
    images, labels = colour_arrays(6)
    assert np.abs(load(find((images * scale, labels))).images - stretched(images)).max() <= 1


def test_a_hot_pixel_does_not_set_the_range():
    images = np.random.default_rng(0).integers(4096, size=(18, 64, 64), dtype=np.uint16)
    images[:, 5, 5] = 65535
    write_set(lambda path, image: Image.fromarray(image).save(path), "png", images)
    assert find("d").pixel_rule.value_range == pytest.approx((0, 4095), abs=5)


@pytest.mark.parametrize(("count", "value"), [(18, 65535), (1, 60_000)])
def test_nor_does_burned_in_text_or_one_odd_image(count, value):
    images = np.random.default_rng(0).integers(4096, size=(18, 64, 64), dtype=np.uint16)
    images[:count, :5] = value
    write_set(lambda path, image: Image.fromarray(image).save(path), "png", images)
    assert find("d").pixel_rule.value_range == pytest.approx((0, 4095), abs=5)


def test_the_rule_travels_with_the_model():
    write_set(DEEP["12-bit colour PNG"][1], "png")
    folder = hesm.search("d", **QUICK).folder
    session = onnxruntime.InferenceSession(Path(folder, "model.onnx"))
    about, data = session.get_modelmeta().custom_metadata_map, load(find("d"))
    low, high = json.loads(about["value_range"])
    assert f"from {low} to {high}" in about["decode"]
    by_the_rule = (imagecodecs.imread("d/0/00.png") - low) * 255 / (high - low)
    assert np.abs(by_the_rule - data.images[0]).max() <= 0.501
    odds = np.exp(session.run(None, {"images": np.array(data.images)})[0])
    found = [each.probability for each in hesm.predict(folder, "d")]
    assert found == pytest.approx(odds.max(axis=1) / odds.sum(axis=1), abs=1e-5)


def test_the_first_rules_divide_sixteen_bits_by_257():
    Image.new("I;16", (4, 4), 2570).save("a.png")
    assert (read("a.png", (4, 4, 1), PixelRule(rules=1)) == 10).all()


@pytest.mark.parametrize("tag", ["unassalpha", "assocalpha", "unspecified", "png"])
def test_a_fourth_band_of_measurements_leaves_the_colours(tag):
    def save(path, image):
        bands = np.dstack([image, image[..., 0] // 8])
        if tag == "png":
            return Image.fromarray(bands).save(path)
        return tifffile.imwrite(path, bands, photometric="rgb", extrasamples=[tag])

    images = write_set(save, "png" if tag == "png" else "tif")
    data = load(find("d"))
    assert np.array_equal(data.images, images) and "fourth band" in data.notes[0]


def test_real_transparency_is_still_laid_on_white():
    alpha = np.tile(np.repeat(np.uint8([0, 100, 255]), [5, 1, 6]), (12, 1))
    images = write_set(lambda x, y: Image.fromarray(np.dstack([y, alpha])).save(x), "png")
    found = load(find("d")).images
    assert (found[:, :, :5] == 255).all() and np.array_equal(found[:, :, 6:], images[:, :, 6:])


@pytest.mark.parametrize("layout", ["contig", None])
def test_many_bands_are_refused_by_name_and_without_a_librarys_log(layout):
    bands = np.zeros((18, 13, 13, 13), np.uint16)
    write_set(
        lambda x, y: tifffile.imwrite(x, y, photometric="minisblack", planarconfig=layout),
        "tif",
        bands,
    )
    done = subprocess.run(
        [sys.executable, "-m", "hesm", "data", "d"], capture_output=True, text=True
    )
    assert done.returncode == 2 and "has 13 bands" in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_but_not_much_of_its_image(progressive):
    pixels = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    pixels[64:] = 255  # a flat end must not be taken for a missing one
    Image.fromarray(pixels).save("a.jpg", progressive=progressive)
    content = Path("a.jpg").read_bytes()
    Path("b.jpg").write_bytes(content[:-2])
    Path("c.jpg").write_bytes(content[: len(content) // 2])
    assert np.array_equal(read("b.jpg", (96, 96, 3)), read("a.jpg", (96, 96, 3)))
    with pytest.raises(ValueError, match="cut off"):
        picture("c.jpg")


def test_a_bad_exif_tag_does_not_stop_the_turn():
    entries = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(
        ">HHI4s", 0x011A, 2, 4, b"abc"
    )
    exif = b"Exif\0\0MM\0*" + struct.pack(">IH", 8, 2) + entries + bytes(4)
    Image.new("RGB", (32, 16)).save("a.jpg", exif=exif)
    assert RULE.shown(picture("a.jpg")).size == (16, 32)


def test_a_phones_heic():
    pillow_heif.from_pillow(Image.new("RGB", (64, 64), (200, 100, 50))).save("a.heic")
    assert np.abs(read("a.heic", (4, 4, 3)).astype(int) - (200, 100, 50)).max() <= 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff"])
def test_a_colour_profile_is_heeded(suffix):
    """This one is sRGB with red and green swapped."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    for name, content, colour in (("a", profile, (100, 200, 50)), ("b", b"bad", (200, 100, 50))):
        Image.new("RGB", (8, 8), (200, 100, 50)).save(f"{name}.{suffix}", icc_profile=content)
        assert np.abs(read(f"{name}.{suffix}", (4, 4, 3)).astype(int) - colour).max() <= 2
