"""Arrays as planes of bytes in one deflate stream. docs/model-file.md describes it."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RAW = -zlib.MAX_WBITS  # no header and no checksum, so that streams can be joined
_PIECE, _SAMPLE = 1 << 17, 1 << 13
# Levels and strategies, each with a handicap for its time: none, runs only, and a search for any repeat.
_METHODS = {(0, zlib.Z_DEFAULT_STRATEGY): 1.0, (1, zlib.Z_RLE): 1.3, (4, zlib.Z_FILTERED): 1.35}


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
    """Each piece of each part gets codes of its own."""
    pieces = (part[start : start + _PIECE] for part in parts for start in range(0, len(part), _PIECE))
    return b"".join([*map(_deflate_best, pieces), zlib.compressobj(wbits=_RAW).flush()])


def _deflate_best(piece: bytes) -> bytes:
    """By the method that does best on a sample from its middle."""
    sample = piece[max(len(piece) - _SAMPLE, 0) // 2 :][:_SAMPLE]
    tried = {method: _deflate(sample, *method) for method in _METHODS}
    best = min(tried, key=lambda method: len(tried[method]) * _METHODS[method])
    return tried[best] if len(piece) <= _SAMPLE else _deflate(piece, *best)


def _deflate(data: bytes, level: int, strategy: int) -> bytes:
    stream = zlib.compressobj(level, wbits=_RAW, strategy=strategy)
    return stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH)


def decompress(data: memoryview, most: int) -> bytes | None:
    """None unless the data start with a whole stream of at most this many bytes."""
    stream = zlib.decompressobj(_RAW)
    try:
        content = stream.decompress(data, most + 1)
    except zlib.error:
        return None
    return content if stream.eof and len(content) <= most else None
