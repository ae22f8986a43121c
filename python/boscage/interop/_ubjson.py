"""Reads Universal Binary JSON, as far as XGBoost writes it."""

from typing import Any

import numpy as np

_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def loads(data: bytes) -> Any:
    at = 0

    def take(size: int) -> bytes:
        nonlocal at
        if not 0 <= size <= len(data) - at:
            raise ValueError("the file ends early")
        at += size
        return data[at - size : at]

    def skip(marker: bytes) -> bool:
        return data.startswith(marker, at) and bool(take(1))

    def numbers(marker: bytes, count: int) -> Any:
        dtype = np.dtype(_NUMBERS[marker])
        return np.frombuffer(take(count * dtype.itemsize), dtype).tolist()

    def value() -> Any:
        marker = take(1)
        if marker == b"{":
            fields = {}
            while not skip(b"}"):
                name = take(value()).decode()
                fields[name] = value()
            return fields
        if marker == b"[":
            shared = take(1) if skip(b"$") else None
            if take(1) != b"#":
                raise ValueError("an array has no length")
            return numbers(shared, value()) if shared else [value() for _ in range(value())]
        if marker == b"S":
            return take(value()).decode()
        return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1)[0]

    return value()
