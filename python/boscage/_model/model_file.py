"""The container of a model file: a JSON header and flat arrays. docs/model-file.md describes it."""

import errno
import hashlib
import io
import json
import math
import os
import secrets
import shutil
import stat
import struct
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from boscage._model.compression import compress, decompress, from_planes, to_planes

FORMAT_VERSION = 3
MAX_BYTES = 2**36
MAX_JSON_DEPTH = 32
# A file's JSON and arrays take at most this many times its size, and the allowance.
MAX_EXPANSION = 64
ALLOWANCE = 2**22

File = str | os.PathLike[str] | IO[bytes]

_MAGIC = b"\x89BOSCAGE"
_PREFIX = struct.Struct("<8sQQQ")  # magic, version, size of the file, size of the JSON
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_MAX_DIMENSIONS = 8
_TYPES = {np.dtype(code).name: np.dtype(code).newbyteorder("<") for code in "?bhiqBHIQfd"}


def dumps(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> bytes:
    listing = []
    parts: list[bytes] = []
    for name, array in sorted(arrays.items()):
        if array.dtype.name not in _TYPES or array.ndim > _MAX_DIMENSIONS:
            raise TypeError(
                f"A model file cannot hold {name!r}, a {array.ndim}D array of type {array.dtype}."
            )
        planes = to_planes(array)
        listing.append({"name": name, "dtype": array.dtype.name, "shape": array.shape, "planes": [*planes]})
        parts += planes.values()
    content = {"header": header, "arrays": listing}
    text = json.dumps(content, allow_nan=False, separators=(",", ":")).encode("ascii")
    _check_depth(text)
    expanded = len(text) + sum(array.nbytes for array in arrays.values())
    stream = compress([text, *parts])
    # What compresses too well is padded, since a reader would refuse it.
    stream = stream.ljust(math.ceil((expanded - ALLOWANCE) / MAX_EXPANSION), b"\0")
    size = _PREFIX.size + len(stream) + _CHECKSUM_SIZE
    if max(size, expanded) > MAX_BYTES:
        raise ValueError(f"The model takes {max(size, expanded):,} bytes, and the limit is {MAX_BYTES:,}.")
    body = _PREFIX.pack(_MAGIC, FORMAT_VERSION, size, len(text)) + stream
    return body + hashlib.sha256(body).digest()


def loads(data: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    version, text_size = _check_prefix(data[: _PREFIX.size], len(data))
    body = memoryview(data)[:-_CHECKSUM_SIZE]
    if hashlib.sha256(body).digest() != data[-_CHECKSUM_SIZE:]:
        raise _damaged("its checksum does not match")
    body, room = body[_PREFIX.size :], min(MAX_EXPANSION * len(data) + ALLOWANCE, MAX_BYTES)
    is_compressed = version >= 3
    if is_compressed:
        if (content := decompress(body, room)) is None:
            raise _damaged("its compressed part is malformed or too large")
        body = memoryview(content)
    match _parse(bytes(body[:text_size])):
        case {"header": dict(header), "arrays": list(listing)}:
            pass
        case _:
            raise _damaged("it lacks a header or a list of arrays")
    arrays = {}
    offset, room = text_size, room - text_size
    for entry in listing:
        name, dtype, shape, places = _array_entry(entry)
        count = math.prod(shape)
        size = count * (len(places) if is_compressed else dtype.itemsize)
        room -= count * dtype.itemsize
        if name in arrays or size > len(body) - offset or room < 0:
            raise _damaged(f"array {name[:80]!r} is listed twice or is too large")
        stored = body[offset : offset + size]
        if is_compressed:
            items = from_planes(stored, places, dtype, count)
        else:
            items = np.frombuffer(stored, dtype).copy()
            size += -size % 8
        arrays[name] = items.reshape(shape).astype(dtype.newbyteorder("="), copy=False)
        offset += size
    if offset != len(body):
        raise _damaged("its arrays do not fill it")
    return header, arrays


def write(file: File, data: bytes) -> None:
    if isinstance(file, str | os.PathLike):
        return _replace(file, data)
    _check_binary(file)
    # An unbuffered file may take only a part. Some other writers return no count.
    while data and (count := file.write(data)) is not None:
        data = data[count:]


def read(file: File) -> bytes:
    """Refuses a file by its first bytes, before reading the rest. A file object is read to the model's end."""
    if not isinstance(file, str | os.PathLike):
        _check_binary(file)
        prefix = _read_up_to(file, _PREFIX.size)
        _check_prefix(prefix)
        return prefix + _read_up_to(file, _PREFIX.unpack(prefix)[2] - len(prefix))
    status = os.stat(os.fspath(file))
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise ValueError(f"{os.fspath(file)!r} is not a regular file.")
    with open(file, "rb") as opened:
        size = os.fstat(opened.fileno()).st_size
        _check_prefix(opened.read(_PREFIX.size), size)
        opened.seek(0)
        return opened.read(size)


def _check_binary(file: object) -> None:
    if isinstance(file, io.TextIOBase) or not (hasattr(file, "read") or hasattr(file, "write")):
        raise TypeError(f"Expected a path, or a file opened in binary mode. Got {type(file).__name__}.")


def _read_up_to(file: Any, size: int) -> bytes:
    """In pieces, since a stream may give less than is asked, and a damaged size must not be allocated."""
    pieces = []
    while size > 0 and (piece := file.read(min(size, 1 << 24))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def _replace(path: str | os.PathLike[str], data: bytes) -> None:
    """In one step, so that a failure leaves the old file whole."""
    target = Path(os.path.realpath(path))  # write through a symbolic link, as open() does
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save a model to {os.fspath(path)!r}, which is not a regular file.")
    # Not tempfile: its files are private whatever the umask says.
    temporary = target.with_name(f".boscage-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
    # The new name outlasts a power cut only once its directory is synced, which some file systems refuse.
    with suppress(PermissionError):
        directory = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(directory)


def _damaged(reason: str) -> ValueError:
    return ValueError(f"The model file is damaged: {reason}.")


def _check_prefix(prefix: bytes, size: int | None = None) -> tuple[int, int]:
    """Returns the version and the size of the JSON. `size` is that of the file, if known."""
    if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise ValueError("This is not a Boscage model file.")
    if len(prefix) < _PREFIX.size:
        raise _damaged("it is cut short")
    _, version, stated_size, text_size = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model file has format version {version}, newer than the version {FORMAT_VERSION} that this "
            "Boscage reads. Upgrade Boscage."
        )
    size = stated_size if size is None else size
    if size != stated_size:
        raise _damaged(f"it has {size:,} bytes and should have {stated_size:,}")
    if size > MAX_BYTES:
        raise ValueError(f"The model file has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
    if version < 1 or _PREFIX.size + _CHECKSUM_SIZE > size:
        raise _damaged("its first bytes are inconsistent")
    return version, text_size


def _check_depth(text: bytes) -> None:
    """The parser recurses, and overflows the stack where the program has raised the recursion limit."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, bytes(set(range(256)) - set(b'"[]{}'))), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    # The depth passes the limit long before it can wrap around.
    if np.cumsum(steps[~in_string], dtype=np.int8).max(initial=0) > MAX_JSON_DEPTH:
        raise ValueError(f"The model's header is nested more than {MAX_JSON_DEPTH} deep.")


def _parse(text: bytes) -> Any:
    def finite(number: str) -> float:
        if not math.isfinite(float(number)):
            raise ValueError(f"{number[:20]} is not a finite number")
        return float(number)

    _check_depth(text)
    try:
        return json.loads(text.decode("utf-8"), parse_constant=finite, parse_float=finite)
    except ValueError as error:
        raise _damaged(f"its header is not JSON ({error})") from error


def _array_entry(entry: Any) -> tuple[str, np.dtype[Any], list[int], list[int]]:
    match entry:
        case {"name": str(name), "dtype": str(dtype), "shape": list(shape)} if (
            dtype in _TYPES
            and len(shape) <= _MAX_DIMENSIONS
            and all(type(length) is int and length >= 0 for length in shape)
            and math.prod(filter(None, shape)) <= MAX_BYTES
            and type(places := entry.get("planes", [])) is list
            and all(type(place) is int for place in places)
            and places == [place for place in range(_TYPES[dtype].itemsize) if place in places]
        ):
            return name, _TYPES[dtype], shape, places
    raise _damaged("an array's name, type, shape or list of planes is malformed")
