"""The container of a model file, against the layout in docs/model-file.md."""

import errno
import hashlib
import json
import os
import stat
import struct
import tracemalloc
import zlib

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
    content = zlib.compress(text + payload, wbits=-15) if version >= 3 else text + payload
    body = b"\x89BOSCAGE" + struct.pack("<3Q", version, 64 + len(content), len(text)) + content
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
        b'{"header":{"k":1},"arrays":[{"name":"a","dtype":"int16","shape":[1],"planes":[0,1]},'
        b'{"name":"b","dtype":"float64","shape":[2],"planes":[6,7]}]}'
    )
    data = dumps({"k": 1}, {"b": np.array([1, 0, 2], ">f8")[::2], "a": np.array([-2], np.int16)})
    assert data[:32] == b"\x89BOSCAGE" + struct.pack("<3Q", 3, len(data), len(text))
    assert zlib.decompress(data[32:-32], -15) == text + bytes.fromhex("fe ff f000 3f40")
    assert data[-32:] == hashlib.sha256(data[:-32]).digest()


def test_long_arrays_take_little_more_than_their_information():
    rng = np.random.default_rng(0)
    block = rng.integers(-(2**63), 2**63, 100)
    for array, most_bits in ((rng.integers(16, size=10**5), 4.4), (np.tile(block, 1000), 1)):
        data = dumps({}, {"a": array})
        assert 8 * len(data) < most_bits * array.size
        assert_array_equal(loads(data)[1]["a"], array)


def test_what_compresses_too_well_is_padded_and_opens():
    header, zeros = {"text": "a" * 5_000_000}, np.zeros(10**6)
    found, arrays = loads(dumps(header, {"a": zeros}))
    assert found == header
    assert_array_equal(arrays["a"], zeros)


def test_a_small_file_cannot_take_much_memory():
    many = listing(*({"name": str(at), "shape": [2**18], "planes": []} for at in range(100)))
    for data in sealed(listing({"shape": [2**22]}), bytes(2**25)), sealed(many), sealed(b" " * 2**25):
        tracemalloc.start()
        with pytest.raises(ValueError, match="too large"):
            loads(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2**24


def test_a_broken_stream_under_a_valid_checksum_is_refused():
    stream = dumps({}, {})[32:-32]
    for content in b"", b"\xff" * 9, stream[:-2]:
        body = b"\x89BOSCAGE" + struct.pack("<3Q", 3, 64 + len(content), 25) + content
        with pytest.raises(ValueError, match="compressed part"):
            loads(body + hashlib.sha256(body).digest())


def test_every_truncation_extension_and_flipped_bit_is_refused():
    data = dumps({"k": 1}, {"a": np.arange(3, dtype=np.uint8)})
    damaged = [data[:size] for size in range(len(data))] + [data + b"\0", data * 2]
    number = int.from_bytes(data)
    damaged += [(number ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for each in damaged:
        with pytest.raises(ValueError, match="model file"):
            loads(each)


def listing(*changes):
    entry = {"name": "a", "dtype": "float64", "shape": [1], "planes": [*range(8)]}
    return {"header": {}, "arrays": [entry | change for change in changes]}


@pytest.mark.parametrize(
    "planes", [None, 8, [0] * 8, [*range(1, 9)], [*range(7), 7.0], [*range(7)], [[0]] * 8]
)
def test_false_planes_are_refused(planes):
    with pytest.raises(ValueError, match="damaged"):
        loads(sealed(listing({"planes": planes}), bytes(8)))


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
@pytest.mark.parametrize("version", [2, 3])
def test_false_claims_under_a_valid_checksum_are_refused(text, version):
    assert loads(sealed(listing({}), bytes(8), version))[1]["a"].tolist() == [0]
    with pytest.raises(ValueError, match="model"):
        loads(sealed(text, bytes(8), version))


def test_a_newer_version_says_so():
    with pytest.raises(ValueError, match=r"version 4.*Upgrade"):
        loads(sealed(listing(), version=4))


def test_what_cannot_be_read_back_is_not_written():
    with pytest.raises(TypeError, match="'a'"):
        dumps({}, {"a": np.array(["text"])})
    with pytest.raises(ValueError, match="JSON"):
        dumps({"a": np.nan}, {})


@pytest.mark.skipif(os.name == "nt", reason="Windows would write out every zero")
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


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask, and links need privileges")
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
        with pytest.raises(FileNotFoundError, match=r"absent[/\\]+model"):
            use(tmp_path / "absent" / "model")
        with pytest.raises(OSError, match=tmp_path.name):
            use(tmp_path)
