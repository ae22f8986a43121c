"""Arrays as planes of bytes in one deflate stream. docs/model-file.md describes it."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RAW = -zlib.MAX_WBITS  # no header and no checksum, so that streams can be joined
_SAMPLE = 1 << 16


def to_planes(array: NDArray[Any]) -> dict[int, bytes]:
    """The first byte of every item, then the second, and so on, without the planes that are all zero.

    The bytes of a plane are alike, and a small or rounded number leaves most planes out.
    """
    items = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    used = int(np.bitwise_or.reduce(items.view(f"<u{items.itemsize}")))
    planes = items.view(np.uint8).reshape(-1, items.itemsize).T
    return {place: plane.tobytes() for place, plane in enumerate(planes) if used >> 8 * place & 0xFF}


def from_planes(data: memoryview, places: list[int], dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    items = np.zeros((count, dtype.itemsize), np.uint8)
    for place, plane in zip(places, np.frombuffer(data, np.uint8).reshape(len(places), count), strict=True):
        items[:, place] = plane
    return items.view(dtype)


def compress(parts: Iterable[bytes]) -> bytes:
    """Each part gets codes of its own, by the method that does best on a sample from its middle."""
    blocks = []
    for part in parts:
        sample = part[max(len(part) - _SAMPLE, 0) // 2 :][:_SAMPLE]
        # A search for repeats is slow on noise, and makes it larger.
        tried = {method: _deflate(sample, method) for method in (zlib.Z_RLE, zlib.Z_FILTERED)}
        best = min(tried, key=lambda method: len(tried[method]))
        blocks.append(tried[best] if len(part) <= _SAMPLE else _deflate(part, best))
    return b"".join([*blocks, zlib.compressobj(wbits=_RAW).flush()])


def _deflate(data: bytes, method: int) -> bytes:
    stream = zlib.compressobj(4, wbits=_RAW, strategy=method)
    return stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH)


def decompress(data: memoryview, most: int) -> bytes | None:
    """None unless the data start with a whole stream of at most this many bytes."""
    stream = zlib.decompressobj(_RAW)
    try:
        content = stream.decompress(data, most + 1)
    except zlib.error:
        return None
    return content if stream.eof and len(content) <= most else None
