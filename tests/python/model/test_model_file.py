"""The container of a model file, against the layout in docs/model-file.md."""

import errno
import hashlib
import json
import os
import stat
import struct

import numpy as np
import pytest
from boscage._model import model_file
from boscage._model.model_file import dumps, loads, read, write
from numpy.testing import assert_array_equal

HEADER = {"names": ["東京", '"[[[\\', "\udcff", "[{" * 40], "big": 2**70, "tiny": 5e-324, "none": None}
ARRAYS = {
    "a/floats": np.array([[np.nan, -np.inf], [-0.0, 1e-300]]).T,
    "bytes": np.arange(3, dtype=np.uint8),
    "empty": np.zeros((0, 2), np.int32),
    "flags": np.array([True, False]),
    "scalar": np.array(2.5, np.float32),
}


def sealed(text, payload=b"", version=3):
    """A file with a valid checksum, written from the documentation."""
    text = text if isinstance(text, bytes) else json.dumps(text).encode()
    text += b" " * (-len(text) % 8)
    body = (
        b"\x89BOSCAGE"
        + struct.pack("<3Q", version, 64 + len(text) + len(payload), len(text))
        + text
        + payload
    )
    return body + hashlib.sha256(body).digest()


def test_round_trip():
    header, arrays = loads(dumps(HEADER, ARRAYS))
    assert header == HEADER
    assert arrays.keys() == ARRAYS.keys()
    for name, array in arrays.items():
        assert_array_equal(array, ARRAYS[name], strict=True)
        assert array.flags.writeable


def test_bytes_are_as_documented_whatever_the_order_and_layout():
    text = (
        b'{"header":{"k":1},"arrays":[{"name":"a","dtype":"int16","shape":[1]},'
        b'{"name":"b","dtype":"float64","shape":[2]}]}'
    )
    arrays = {"b": np.array([1, 0, 2], ">f8")[::2], "a": np.array([-2], np.int16)}
    assert dumps({"k": 1}, arrays) == sealed(text, struct.pack("<h6x2d", -2, 1, 2))


def test_every_truncation_extension_and_flipped_bit_is_refused():
    data = dumps({"k": 1}, {"a": np.arange(3, dtype=np.uint8)})
    damaged = [data[:size] for size in range(len(data))] + [data + b"\0", data * 2]
    number = int.from_bytes(data)
    damaged += [(number ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for each in damaged:
        with pytest.raises(ValueError, match="model file"):
            loads(each)


def listing(*changes):
    return {"header": {}, "arrays": [{"name": "a", "dtype": "float64", "shape": [1], **c} for c in changes]}


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"\xff\xfe{}",
        b"[" * 100_000,
        b'{"header":' + b'{"a":' * 40 + b"1" + b"}" * 40 + b',"arrays":[]}',
        b'["\\\\",' + b"[" * 100_000,
        *(
            json.dumps(listing({})).replace("{}", f'{{"a":{n}}}').encode()
            for n in ("NaN", "1e999", "9" * 10**5)
        ),
        [],
        {"header": [], "arrays": []},
        {"header": {}, "arrays": [3]},
        listing(),
        listing({"shape": [0]}, {}),
        *(
            listing({"shape": shape})
            for shape in ([2], [2**60], [2**35] * 8, [-1], [1.0], [True], [1] * 99, 1)
        ),
        listing({"shape": [0, 2**36, 2**36]}),
        *(listing({"dtype": dtype}) for dtype in ("object", "O", "U2", "f8,f8", ["float64"])),
        listing({"name": None}),
    ],
    ids=lambda text: str(text)[-50:],
)
def test_false_claims_under_a_valid_checksum_are_refused(text):
    assert loads(sealed(listing({}), bytes(8)))[1]["a"].tolist() == [0]
    with pytest.raises(ValueError, match="model"):
        loads(sealed(text, bytes(8)))


def test_a_newer_version_says_so():
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        loads(sealed(listing(), version=4))


def test_what_cannot_be_read_back_is_not_written():
    with pytest.raises(TypeError, match="'a'"):
        dumps({}, {"a": np.array(["text"])})
    with pytest.raises(ValueError, match="JSON"):
        dumps({"a": np.nan}, {})


def test_large_files_are_refused_unread(tmp_path):
    path = tmp_path / "huge"
    size = model_file.MAX_BYTES + 8
    for start, message in (
        (b"text", "not a Boscage"),
        (b"\x89BOSCAGE" + struct.pack("<3Q", 1, size, 8), "limit"),
    ):
        path.write_bytes(start)
        os.truncate(path, size)
        with pytest.raises(ValueError, match=message):
            read(path)
    path.unlink()


def test_writing_follows_the_umask_then_keeps_permissions_and_links(tmp_path):
    path, link, plain = tmp_path / ("m" * 255), tmp_path / "link", tmp_path / "plain"
    plain.touch()
    write(path, b"old")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    data = dumps({}, {})
    write(str(link), data)
    assert read(path) == data
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert set(tmp_path.iterdir()) == {path, link, plain}


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, step, error):
    def fail(*arguments):
        raise error

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        write(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_errors_name_the_users_path(tmp_path):
    for use in lambda path: write(path, b""), read:
        with pytest.raises(FileNotFoundError, match="absent/model"):
            use(tmp_path / "absent" / "model")
        with pytest.raises(OSError, match=tmp_path.name):
            use(tmp_path)
