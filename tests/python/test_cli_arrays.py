"""The command reads what NumPy writes, and NumPy reads what the command writes."""

import io
import pickle
import resource
import signal
import struct
import zipfile

import ml_dtypes
import numpy as np
import pytest
from command import assert_same, echo_model, outputs_of, printed, refusal, save_array, start

DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def npz_bytes(save=np.savez, **arrays):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


def zip_bytes(name, contents):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, contents)
    return stream.getvalue()


def flipped(contents, position):
    changed = bytearray(contents)
    changed[position] ^= 0xFF
    return bytes(changed)


def npz_that_claims_gigabytes():
    contents = bytearray(npz_bytes(np.savez_compressed, x=X))
    uncompressed_size = contents.index(b"PK\x01\x02") + 24
    struct.pack_into("<I", contents, uncompressed_size, 4_000_000_000)
    return bytes(contents)


@pytest.fixture
def model(tmp_path):
    return echo_model(tmp_path, X.shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("byte_order", "order"), [("<", "C"), (">", "F")])
def test_every_type_in_either_order(tmp_path, dtype, byte_order, order):
    array = X.astype(dtype)
    stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
    path = save_array(tmp_path / "x.npy", stored)
    assert_same(outputs_of(echo_model(tmp_path, X.shape, dtype), "-i", path)["x.out"], array)


def test_bfloat16_is_saved_as_float32(tmp_path):
    path = save_array(tmp_path / "x.npy", X.astype(ml_dtypes.bfloat16))
    model = echo_model(tmp_path, X.shape, ml_dtypes.bfloat16)
    assert_same(outputs_of(model, "-i", path)["x.out"], X)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3)])
def test_scalars_and_empty_arrays(tmp_path, shape):
    array = np.full(shape, 7, np.float32)
    np.savez_compressed(tmp_path / "x.npz", x=array)
    for path in [save_array(tmp_path / "x.npy", array), tmp_path / "x.npz"]:
        assert_same(outputs_of(echo_model(tmp_path, shape), "-i", path)["x.out"], array)


READABLE = {
    "version 2": npy_bytes(X, (2, 0)),
    "version 3": npy_bytes(X, (3, 0)),
    "Python 2": with_header(
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L, 4L), }\n", X.tobytes()
    ),
    "another writer": with_header(
        '{"shape":(2,3,4),"descr":"<f4","fortran_order":False}', X.tobytes()
    ),
    "npz": npz_bytes(x=X),
    "compressed npz": npz_bytes(np.savez_compressed, x=np.asfortranarray(X)),
    "npz without names": npz_bytes(arr_0=X),
}


@pytest.mark.parametrize("form", READABLE)
def test_forms_of_one_array(tmp_path, model, form):
    (tmp_path / "data").write_bytes(READABLE[form])
    assert_same(outputs_of(model, "-i", tmp_path / "data")["x.out"], X)


HUGE = "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000, 1000000)}"
UNREADABLE = {
    "is empty": b"",
    "not a .npy, .npz, PNG or JPEG": b"1,2,3\n",
    "is a Python pickle": pickle.dumps(X),
    "pickled Python objects": npy_bytes(np.array([{"x": 1}])),
    'holds "data.pkl", a Python pickle': zip_bytes("data.pkl", pickle.dumps(X)),
    'element type is "<M8[D]"': npy_bytes(np.array(["2020-01-01"], "M8")),
    'element type is "<c8"': npy_bytes(X.astype(np.complex64)),
    "records": npy_bytes(np.zeros(2, [("a", "f4")])),
    "ends inside its header": npy_bytes(X)[:40],
    "takes 96 bytes, but 95 follow": npy_bytes(X)[:-1],
    "too long": npy_bytes(X) * 2,
    "version 254": flipped(npy_bytes(X), 6),
    "header is damaged": flipped(npy_bytes(X), 10),
    "lacks descr, fortran_order or shape": with_header("{'descr': '<f4'}"),
    "negative extent": with_header(HUGE.replace("(", "(-")),
    "takes 4000000000000 bytes, but 0 follow": with_header(HUGE),
    "header claims to take 4294967295": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "damaged or cut short": npz_bytes(x=X)[:-30],
    "as its checksum shows": flipped(npz_bytes(x=X), 200),
    "claims 4000000000 bytes": npz_that_claims_gigabytes(),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, model, cause):
    (tmp_path / "data").write_bytes(UNREADABLE[cause])
    message = refusal("run", model, "-i", tmp_path / "data")
    assert cause in message
    assert str(tmp_path / "data") in message


@pytest.mark.parametrize("form", ["version 2", "npz", "compressed npz"])
def test_damage_anywhere_ends_in_a_result_or_a_message(tmp_path, model, form):
    contents = READABLE[form]
    for position in range(0, len(contents), 7):
        (tmp_path / "data").write_bytes(flipped(contents, position))
        result = start("run", model, "-i", tmp_path / "data")
        assert (result.returncode, result.stderr[:7]) in {(0, ""), (1, "error: ")}, position


def test_odd_names_and_paths(tmp_path):
    names = ["a", "a=b", "/scope/input:0", "entrée"]
    model = echo_model(tmp_path, X.shape, names=names)
    folder = tmp_path / "lr=0.1 été"
    folder.mkdir()
    arrays = {name: X + index for index, name in enumerate(names)}
    np.savez(folder / "all=.npz", **arrays)
    one_by_one = [
        f"{name}={save_array(folder / f'b={index}.npy', arrays[name])}"
        for index, name in enumerate(names)
    ]
    picked_by_name = [f"{name}={folder / 'all=.npz'}" for name in names]
    for arguments in [one_by_one, picked_by_name, [folder / "all=.npz"]]:
        outputs = outputs_of(model, "-i", *arguments)
        assert list(outputs) == [f"{name}.out" for name in names]
        for name in names:
            assert_same(outputs[f"{name}.out"], arrays[name])


def test_a_bare_file_whose_name_starts_like_an_input(tmp_path, model):
    save_array(tmp_path / "x=1.npy", X)
    assert_same(outputs_of(model, "-i", "x=1.npy", cwd=tmp_path)["x.out"], X)


def test_output_replaces_a_file_through_a_link(tmp_path, model):
    (tmp_path / "old.npz").write_text("old")
    (tmp_path / "link.npz").symlink_to("old.npz")
    printed("run", model, "-i", save_array(tmp_path / "x.npy", X), "-o", tmp_path / "link.npz")
    with np.load(tmp_path / "old.npz") as outputs:
        assert_same(outputs["x.out"], X)


def test_a_failed_write_leaves_the_old_file(tmp_path, model):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = save_array(tmp_path / "x.npy", X)
    (tmp_path / "out.npz").write_text("old")
    before = set(tmp_path.iterdir())
    arguments = ["run", model, "-i", path, "-o", tmp_path / "out.npz"]
    assert "cannot write" in refusal(*arguments, preexec_fn=limit_file_size)
    assert (tmp_path / "out.npz").read_text() == "old"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("target", "cause"),
    [("absent/out.npz", "No such file"), (".", "not a regular file"), ("out.npy", "in a .npz")],
)
def test_an_unusable_output_path(tmp_path, model, target, cause):
    path = save_array(tmp_path / "x.npy", X)
    assert cause in refusal("run", model, "-i", path, "-o", tmp_path / target)
