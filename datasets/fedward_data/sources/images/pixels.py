"""From image files to the bytes that a network is fed. Loading and predicting both ask here."""

import os
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
MAX_PIXELS = 64_000_000
"""A chest X-ray has about 8 million, and a mammogram 25."""
THREADS = min(os.cpu_count() or 1, 8)
AHEAD = 4 * THREADS

TOO_LARGE = f"the image has over {MAX_PIXELS // 10**6} million pixels"
DAMAGED = "the file is cut short, damaged or no image"

# `MAX_PIXELS` is below the size that Pillow warns of.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


def read_images(paths: Iterable[Path], shape: Sequence[int]) -> Iterator[bytes | str]:
    """For each file in turn, its pixels by (row, column, channel), or why it has none."""
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[bytes | str]] = deque()
        for path in paths:
            pending.append(pool.submit(read_image, path, shape))
            if len(pending) > AHEAD:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def read_image(path: Path, shape: Sequence[int]) -> bytes | str:
    """It is stretched to the shape, not padded: the borders would tell which scanner made it."""
    height, width, channels = shape
    size, mode = (width, height), "L" if channels == 1 else "RGB"
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                return TOO_LARGE
            image.draft(mode, size)  # a JPEG is then decoded at as little as an eighth of its size
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):
                return _to_bytes(_resized(image.convert("F"), size)).convert(mode).tobytes()
            return _resized(image if image.mode == mode else image.convert(mode), size).tobytes()
    except Image.DecompressionBombError:
        return TOO_LARGE
    except Exception as error:  # Pillow's decoders raise errors of many types on damaged data
        cause = getattr(error, "strerror", None)
        return f"the file cannot be read: {cause}" if cause else DAMAGED


def _resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)


def _to_bytes(deep: Image.Image) -> Image.Image:
    """From its darkest value to its brightest: a 16-bit file seldom uses more than 12 bits."""
    values = np.nan_to_num(np.asarray(deep, np.float64), posinf=0, neginf=0)
    scaled = (values - values.min()) * 255 / (np.ptp(values) or 1)
    return Image.fromarray(scaled.round().astype(np.uint8))
