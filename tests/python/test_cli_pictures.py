"""Pictures become the arrays that Pillow and NumPy make of them."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
from command import assert_same, echo_model, outputs_of, refusal, save_array, start
from damage import damaged
from PIL import ExifTags, Image, ImageOps

HEIGHT, WIDTH = 24, 40
PIXELS = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
# Libraries round a JPEG's cosine and colour transforms differently.
JPEG_LEVELS = 3


def encoded(picture, form="PNG", **options):
    stream = io.BytesIO()
    picture.save(stream, form, **options)
    return stream.getvalue()


def as_input(folder, contents, shape, dtype, *flags):
    (folder / "picture").write_bytes(contents)
    return outputs_of(echo_model(folder, shape, dtype), "-i", folder / "picture", *flags)["x.out"]


def as_rgb(folder, contents, *flags):
    shape = ["height", "width", 3]
    return as_input(folder, contents, shape, np.uint8, *flags)


def assert_within(actual, expected, levels):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual.astype(int), np.asarray(expected, int), rtol=0, atol=levels)


def assert_resized(actual, expected):
    """Pillow rounds to 8 bits after each axis."""
    assert_within(actual, expected, 1)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_that_claims(height, width):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    contents = encoded(PICTURE)
    return contents[:8] + header + contents[8 + len(header) :]


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ([1, 3, HEIGHT, WIDTH], [], PIXELS.transpose(2, 0, 1)[None]),
        (["batch", HEIGHT, WIDTH, 3], [], PIXELS[None]),
        (["batch", 3, "height", "width"], [], PIXELS.transpose(2, 0, 1)[None]),
        ([3, HEIGHT, WIDTH], [], PIXELS.transpose(2, 0, 1)),
        ([HEIGHT, WIDTH, 3], ["--bgr"], PIXELS[..., ::-1]),
        (["a", "b", "c", "d"], ["--layout", "NHWC"], PIXELS[None]),
        (None, ["--layout", "nchw"], PIXELS.transpose(2, 0, 1)[None]),
    ],
)
def test_layouts(tmp_path, shape, flags, expected):
    assert_same(as_input(tmp_path, encoded(PICTURE), shape, np.uint8, *flags), expected)


@pytest.mark.parametrize("shape", [[1, 3, 8, 3], ["a", "b", "c", "d"], [1, 784], ["n", 8, 8], None])
def test_a_layout_that_cannot_be_told(tmp_path, shape):
    PICTURE.save(tmp_path / "picture.png")
    assert "--layout" in refusal("run", echo_model(tmp_path, shape), "-i", tmp_path / "picture.png")


@pytest.mark.parametrize(
    ("dtype", "flags", "expected"),
    [
        (np.float32, [], PIXELS / 255),
        (np.float16, [], PIXELS / 255),
        (np.float32, ["--mean", "0.5", "--std", "0.5"], PIXELS / 127.5 - 1),
        (
            np.float32,
            ["--bgr", "--scale", "1", "--mean=-1,2,3", "--std", "4,5,6"],
            (PIXELS[..., ::-1] - np.array([-1, 2, 3])) / [4, 5, 6],
        ),
        (np.int8, ["--mean", "128"], PIXELS.astype(int) - 128),
    ],
)
def test_normalisation(tmp_path, dtype, flags, expected):
    actual = as_input(tmp_path, encoded(PICTURE), PIXELS.shape, dtype, *flags)
    np.testing.assert_allclose(actual, expected.astype(dtype), rtol=1e-6, strict=True)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA"])
def test_kinds_of_png(tmp_path, mode):
    picture = PICTURE.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(PICTURE.getchannel("G"))
    assert_same(as_rgb(tmp_path, encoded(picture)), np.asarray(picture.convert("RGB")))
    rgba = as_input(tmp_path, encoded(picture), [HEIGHT, WIDTH, 4], np.uint8)
    assert_same(rgba, np.asarray(picture.convert("RGBA")))


def test_sixteen_bits_keep_their_precision(tmp_path):
    grey = np.random.default_rng(0).integers(0, 65536, (HEIGHT, WIDTH), np.uint16)
    actual = as_input(
        tmp_path, encoded(Image.fromarray(grey)), grey.shape, np.float32, "--layout", "hw"
    )
    np.testing.assert_allclose(actual, grey / 65535, rtol=1e-6)


def test_colour_becomes_grey(tmp_path):
    actual = as_input(tmp_path, encoded(PICTURE), [1, 1, HEIGHT, WIDTH], np.uint8)
    assert_within(actual[0, 0], PICTURE.convert("L"), 1)


@pytest.mark.parametrize(
    ("mode", "options"), [("RGB", {}), ("RGB", {"progressive": True}), ("L", {}), ("CMYK", {})]
)
def test_kinds_of_jpeg(tmp_path, mode, options):
    contents = encoded(PICTURE.convert(mode), "JPEG", **options)
    expected = Image.open(io.BytesIO(contents)).convert("RGB")
    assert_within(as_rgb(tmp_path, contents), expected, JPEG_LEVELS)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("form", "byte_order"), [("JPEG", ">"), ("JPEG", "<"), ("PNG", ">")])
def test_exif_orientation(tmp_path, orientation, form, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.Base.Make] = "a camera"
    exif[ExifTags.Base.Orientation] = orientation
    contents = encoded(PICTURE, form, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
    assert_within(as_rgb(tmp_path, contents), expected, JPEG_LEVELS)


@pytest.mark.parametrize(
    ("height", "width"), [(2, 2), (7, 9), (18, 30), (24, 33), (31, 17), (5, 90), (48, 80)]
)
def test_resizing_to_the_declared_size(tmp_path, height, width):
    actual = as_input(tmp_path, encoded(PICTURE), [height, width, 3], np.uint8)
    assert_resized(actual, PICTURE.resize((width, height), Image.Resampling.BILINEAR))


def test_resize_and_crop(tmp_path):
    contents = encoded(PICTURE)
    half = np.asarray(PICTURE.resize((20, 12), Image.Resampling.BILINEAR))
    assert_resized(as_rgb(tmp_path, contents, "--resize", "12"), half)
    assert_resized(as_rgb(tmp_path, contents, "--resize", "12x20"), half)
    assert_same(as_rgb(tmp_path, contents, "--crop", "10x20"), PIXELS[7:17, 10:30])
    centre = half[2:10, 6:14]
    assert_resized(as_rgb(tmp_path, contents, "--resize", "12", "--crop", "8"), centre)
    assert_resized(as_input(tmp_path, contents, [8, 8, 3], np.uint8, "--resize", "12"), centre)


DAMAGED = {
    "it is cut short": encoded(PICTURE)[:-100],
    "checksum": encoded(PICTURE)[:200] + b"????" + encoded(PICTURE)[204:],
    "damaged, cut short": encoded(PICTURE, "JPEG")[:-100],
    "claims 15000x16000 pixels": png_that_claims(15000, 16000),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_picture(tmp_path, cause):
    (tmp_path / "picture").write_bytes(DAMAGED[cause])
    assert cause in refusal("run", echo_model(tmp_path, [8, 8, 3]), "-i", tmp_path / "picture")


@pytest.mark.parametrize("form", ["PNG", "JPEG"])
def test_damage_anywhere_ends_in_a_result_or_a_message(tmp_path, form):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    whole = encoded(PICTURE.resize((5, 3)), form, exif=exif, optimize=True)
    tiff = exif.tobytes().removeprefix(b"Exif\0\0")
    assert tiff in whole
    model, dice, outcomes = echo_model(tmp_path, [8, 8, 3]), random.Random(0), set()
    for _ in range(150):
        if form == "PNG" and dice.random() < 0.7:  # under a checksum that fits
            chunk = png_chunk(b"eXIf", damaged(tiff, dice))
            contents = whole.replace(png_chunk(b"eXIf", tiff), chunk)
        else:
            contents = damaged(whole, dice)
        (tmp_path / "picture").write_bytes(contents)
        result = start("run", model, "-i", tmp_path / "picture")
        outcomes.add((result.returncode, result.stderr[:7]))
    assert outcomes == {(0, ""), (1, "error: ")}


@pytest.mark.parametrize(
    ("dtype", "flags", "cause"),
    [
        (np.float32, ["--crop", "30"], "cannot crop 30x30 from a picture of 24x40"),
        (np.float32, ["--resize", "big"], '"big"'),
        (np.float32, ["--resize", "0"], '"0"'),
        (np.float32, ["--resize", "100000"], "250000000 pixels"),
        (np.float32, ["--mean", "1,2"], "--mean has 2 values, but the input has 3 channels"),
        (np.float32, ["--std", "0"], "does not fit"),
        (np.float32, ["--layout", "nchw"], "has 4 axes"),
        (np.float32, ["--layout", "chw"], "1, 3 or 4 channels"),
        (np.int8, [], "does not fit"),
    ],
)
def test_flags_that_do_not_fit(tmp_path, dtype, flags, cause):
    PICTURE.save(tmp_path / "picture.png")
    model = echo_model(tmp_path, PIXELS.shape, dtype)
    assert cause in refusal("run", model, "-i", tmp_path / "picture.png", *flags)


def test_picture_flags_are_not_ignored_on_an_array(tmp_path):
    path = save_array(tmp_path / "x.npy", PIXELS)
    model = echo_model(tmp_path, PIXELS.shape, np.uint8)
    assert "only to pictures" in refusal("run", model, "-i", path, "--bgr")
