"""Small pictures for previews: a sanitizer keeps data-URI images but drops SVG."""

import struct
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def png(pixels: NDArray[Any], colours: Iterable[int]) -> bytes:
    """A pixel of 0 is transparent, and others count from 1 in `colours`, which are 0xRRGGBB."""
    height, width = pixels.shape
    rows = np.pad(pixels.astype(np.uint8), ((0, 0), (1, 0)))  # Each starts with its filter, 0.
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE": b"".join(each.to_bytes(3) for each in (0, *colours)),
        b"tRNS": b"\0",
        b"IDAT": zlib.compress(rows.tobytes()),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4)
        for name, data in chunks.items()
    )
