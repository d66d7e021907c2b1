"""safetensors files, against the safetensors package."""

import json
import resource
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import tercel

PLAIN = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8"
NARROW = {
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e4m3fnuz": "F8_E4M3FNUZ",
    "float8_e5m2": "F8_E5M2",
    "float8_e5m2fnuz": "F8_E5M2FNUZ",
    "float8_e8m0fnu": "F8_E8M0",
    "float4_e2m1fn": "F4",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.safetensors"


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, array in expected.items():
        np.testing.assert_array_equal(np.asarray(found[name]), array, strict=True)


def test_files_are_interchangeable(path):
    arrays = {code: np.arange(15).reshape(3, 5).astype(code).T.copy() for code in PLAIN.split()}
    arrays |= {"scalar": np.array(1.5), 'é "\n': np.zeros((0, 2), "f")}
    metadata = {"format": "np", "ü": ""}

    tercel.save_safetensors({name: tercel.tensor(x) for name, x in arrays.items()}, path, metadata)
    assert_same(tercel.load_safetensors(path), arrays)
    with safetensors.safe_open(path, "np") as file:
        assert file.metadata() == metadata
        assert_same({name: file.get_tensor(name) for name in file.offset_keys()}, arrays)

    safetensors.numpy.save_file(arrays, path, metadata)
    assert tercel.safetensors_metadata(path) == metadata
    with safetensors.safe_open(path, "np") as file:
        assert_same(tercel.load_safetensors(path), {key: arrays[key] for key in file.offset_keys()})


@pytest.mark.parametrize("name", NARROW)
def test_types_that_numpy_lacks(path, name):
    array = np.array([[0.5, 1], [2, 4]]).astype(getattr(ml_dtypes, name))
    tercel.save_safetensors({"x": array}, path)
    ((_, stored),) = safetensors.deserialize(path.read_bytes())
    expected = b"\x21\x64" if NARROW[name] == "F4" else array.tobytes()
    assert stored == {"dtype": NARROW[name], "shape": [2, 2], "data": expected}
    assert_same(tercel.load_safetensors(path), {"x": array})


def test_tensors_do_not_depend_on_their_file(path):
    tercel.save_safetensors({"x": tercel.arange(10_000) * 2}, path)
    loaded = tercel.load_safetensors(path)
    path.write_bytes(b"")
    assert_same(loaded, {"x": np.arange(10_000) * 2})


def test_a_failed_save_leaves_the_old_file(path):
    tercel.save_safetensors({"x": np.ones(2)}, path)
    path.chmod(0o600)
    before = path.read_bytes()
    out_of_range = tercel.ones(2)[tercel.arange(3) + 1]
    for tensors in {"x": out_of_range}, {"__metadata__": [1]}, {"\udcff": [1]}, {"x": "text"}:
        with pytest.raises(tercel.Error):
            tercel.save_safetensors(tensors, path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(tercel.Error, match="too large"):
            tercel.save_safetensors({"x": np.ones(1000)}, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)

    link = path.with_name("link")
    link.symlink_to(path)
    tercel.save_safetensors({}, link)
    assert (tercel.load_safetensors(path), path.stat().st_mode & 0o777) == ({}, 0o600)


def entry(start, end, shape=None, dtype="U8"):
    return {"dtype": dtype, "shape": shape or [end - start], "data_offsets": [start, end]}


def file_of(header, size=4):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


DAMAGED = {
    "too few": b"1234",
    "too long": struct.pack("<Q", 2**64 - 1) + b"{}",
    "not valid JSON": file_of(b'{"a": '),
    "header is not a JSON object": file_of([]),
    '"a" is not a JSON object': file_of({"a": 1}),
    "nested too deeply": file_of(b'{"a": {"b": ' + b"[" * 100_000),
    "name .* occurs twice": file_of(b'{"a": %s, "a": 1}' % json.dumps(entry(0, 4)).encode()),
    "occurs twice in": file_of(b'{"a": {"dtype": "U8", "dtype": "I8"}}'),
    "overlap": file_of({"a": entry(0, 3), "b": entry(2, 4)}),
    "hole of 1 bytes": file_of({"a": entry(0, 1), "b": entry(2, 4)}),
    "belong to no tensor": file_of({"a": entry(0, 3)}),
    "cut short": file_of({"a": entry(0, 5)}),
    "but is given 4": file_of({"a": entry(0, 4, [4], "F32")}),
    "not a start and an end": file_of({"a": entry(4, 0, [4])}),
    "shape .* must be a list of sizes": file_of({"a": entry(0, 4, [-2, -2])}),
    "4294967296": file_of({"a": entry(0, 0, [2**32, 2**32])}, 0),
    "unknown dtype": file_of({"a": entry(0, 4, dtype="F7")}),
    "not a string": file_of({"__metadata__": {"a": 1}}, 0),
}


@pytest.mark.parametrize("reason", DAMAGED)
def test_a_damaged_file_is_refused_with_the_reason(path, reason):
    path.write_bytes(DAMAGED[reason])
    with pytest.raises(tercel.Error, match=f"as safetensors: .*{reason}") as refusal:
        tercel.load_safetensors(path)
    assert refusal.value.code == "invalid_model"


def test_a_changed_byte_gives_a_refusal_or_what_the_package_reads(path):
    whole = safetensors.numpy.save({"a": np.ones((2, 3), "f"), "b": np.arange(2)}, {"k": "v"})
    random = np.random.default_rng(0)
    for _ in range(500):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.choice(list(b'019-,"{}[] \0\xff'))
        path.write_bytes(damaged)
        try:
            expected = safetensors.numpy.load_file(path)
        except safetensors.SafetensorError:
            with pytest.raises(tercel.Error):
                tercel.load_safetensors(path)
        else:
            assert_same(tercel.load_safetensors(path), expected)
