import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from fedward_data.sources.images.pixels import DAMAGED, TOO_LARGE, read_image, read_images

RAMP = np.tile(np.linspace(0, 1, 320), (200, 1))
GREY = Image.fromarray((255 * RAMP).round().astype(np.uint8))
DEEP = (1000 + 4095 * RAMP).astype(np.uint16)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", GREY),
        ("grey.jpg", GREY),
        ("rgb.jpg", GREY.convert("RGB")),
        ("cmyk.jpg", GREY.convert("CMYK")),
        ("rgba.png", GREY.convert("RGBA")),
        ("palette.bmp", GREY.convert("P")),
        ("12-bit.png", Image.fromarray(DEEP)),
        ("big-endian.tif", Image.fromarray(DEEP.astype(">u2"))),
        ("float.tif", Image.fromarray(RAMP.astype(np.float32))),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, name, image, channels):
    image.save(tmp_path / name)
    found = np.frombuffer(read_image(tmp_path / name, (20, 40, channels)), np.uint8)
    expected = 255 * RAMP[0].reshape(40, 8).mean(1)
    assert np.abs(found.reshape(20, 40, channels) - expected[:, None]).max() < 5


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    GREY.save(tmp_path / "a.jpg", exif=exif)
    pixels = read_image(tmp_path / "a.jpg", (16, 16, 1))
    assert pixels[0] > 200 > 50 > pixels[15]


@pytest.mark.parametrize("side", [9_000, 100_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    GREY.save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    (tmp_path / "a.png").write_bytes(data)
    assert read_image(tmp_path / "a.png", (16, 16, 1)) == TOO_LARGE


@given(st.sampled_from(["a.png", "a.jpg", "a.bmp"]), st.floats(0, 0.8))
def test_a_file_that_is_cut_short_is_never_half_read(tmp_path_factory, name, share):
    path = tmp_path_factory.getbasetemp() / name
    GREY.save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert read_image(path, (16, 16, 1)) == DAMAGED


def test_threads_keep_the_order(tmp_path):
    paths = [tmp_path / f"{shade}.png" for shade in range(70)]
    for shade, path in enumerate(paths):
        Image.new("L", (400 - 5 * shade, 20), shade).save(path)
    *found, absent = read_images([*paths, tmp_path / "absent.png"], (16, 16, 1))
    assert [each[0] for each in found] == list(range(70))
    assert "No such file" in absent
