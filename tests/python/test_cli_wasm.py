"""`tercel wasm`, with guests that are compiled from C."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command import echo_model, printed, refusal, start
from digit_formats import DIGITS, ONNX, files_by_encoding
from PIL import Image

import tercel

ROOT = Path(__file__).parents[2]
ENCODINGS = ["openvino", "onnx", "tensorflow", "pytorch", "tflite"]
ERRNOS = "success invalid_argument invalid_encoding missing_memory busy runtime_error"
ERRNOS = [*ERRNOS.split(), "unsupported_operation", "too_large", "not_found"]


@pytest.fixture(autouse=True)
def _active_environment(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


def guest_from(source):
    @pytest.fixture(scope="module")
    def compiled(tmp_path_factory):
        guest = tmp_path_factory.mktemp("guest") / f"{Path(source).stem}.wasm"
        includes = [f"-I{ROOT}/examples/wasm", "-isystem/usr/include/stb"]
        flags = ["--target=wasm32-wasi", "-Wall", "-Werror", *includes]
        subprocess.run(["clang", *flags, ROOT / source, "-o", guest], check=True)
        return guest

    return compiled


classify = guest_from("examples/wasm/classify.c")
errnos = guest_from("tests/wasi_nn/errnos.c")
shell = guest_from("tests/wasi_nn/shell.c")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder with the picture, and a folder in it for each encoding."""
    folder = tmp_path_factory.mktemp("models")
    shutil.copy(DIGITS / "seven.png", folder)
    for encoding, files in files_by_encoding().items():
        (folder / encoding).mkdir()
        for name, content in files.items():
            (folder / encoding / name).write_bytes(content)
    return folder


def files_in(models, encoding):
    """As the guest sees them, with an .xml before its .bin."""
    return sorted(
        (path.relative_to(models) for path in (models / encoding).iterdir()), reverse=True
    )


@pytest.mark.parametrize("manner", ["bytes", "autodetect", "name"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_guest_classifies_a_picture(classify, models, encoding, manner):
    flags, choice = [], [encoding if manner == "bytes" else manner, *files_in(models, encoding)]
    if manner == "name":
        flags, choice = ["--model", f"digits={models / encoding}"], ["digits"]
    output = printed("wasm", classify, "--dir", f"{models}::.", *flags, "--", "seven.png", *choice)
    *lines, verdict = output.splitlines()
    assert verdict == "It is a 7."

    picture = np.asarray(Image.open(DIGITS / "seven.png").convert("RGB"), np.float32) / 255
    cell = len(picture) // 28
    image = picture.reshape(1, 1, 28, cell, 28, cell * 3).mean(axis=(3, 5))
    model = tercel.load(models / encoding, encoding=encoding)
    (from_python,) = model.prepare().run({model.inputs[0].name: image}).values()
    (from_onnxruntime,) = onnxruntime.InferenceSession(ONNX).run(None, {"image": image})
    for expected in from_python, from_onnxruntime:  # the guest prints four digits
        np.testing.assert_allclose([float(line[3:]) for line in lines], expected[0], rtol=1e-3)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_another_encodings_bytes_are_refused(classify, models, encoding):
    files = files_in(models, ENCODINGS[ENCODINGS.index(encoding) - 1])
    result = start("wasm", classify, "--dir", ".", "--", "seven.png", encoding, *files, cwd=models)
    assert result.returncode == ERRNOS.index("invalid_encoding")
    assert result.stderr.startswith("wasi-nn: load: invalid_encoding: the buffer is not a")


def test_errnos_reach_the_guest_and_their_reasons_stderr(errnos, tmp_path):
    result = start("wasm", errnos, "--model", f"echo={echo_model(tmp_path, [2])}")
    assert result.returncode == 0
    names, numbers = zip(*map(str.split, result.stdout.splitlines()), strict=True)
    assert [ERRNOS[int(number)] for number in numbers] == list(names)
    assert set(ERRNOS) - set(names) == {"missing_memory", "busy"}
    logged = [line.split(": ")[2] for line in result.stderr.splitlines()]
    assert logged == [name for name in names if name != "success"]


def test_a_guest_without_memory(tmp_path):
    (tmp_path / "guest.wat").write_text("""(module
      (import "wasi_ephemeral_nn" "compute" (func $compute (param i32) (result i32)))
      (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (func (export "_start") (call $exit (call $compute (i32.const 1)))))""")
    assert start("wasm", tmp_path / "guest.wat").returncode == ERRNOS.index("missing_memory")


@pytest.mark.parametrize(
    ("flag", "limit"), [("--max-graphs", 0), ("--max-contexts", 0), ("--max-bytes", "100KiB")]
)
def test_limits(classify, flag, limit):
    arguments = ["--dir", ".", flag, limit, "--", "seven.png", "onnx", "model.onnx"]
    result = start("wasm", classify, *arguments, cwd=DIGITS)
    assert result.returncode == ERRNOS.index("too_large")
    assert f"limit of {102400 if limit else 0}\n" in result.stderr


def test_arguments_arrive_as_they_are(shell):
    arguments = ["echo", "", "two words", "[a,b]", "--dir", "--", "run", "{}", "é"]
    assert printed("wasm", shell, "--", *arguments).splitlines() == ["shell.wasm", *arguments]


def test_the_environment_is_only_what_is_given(shell):
    assert printed("wasm", shell, "--", "env") == ""
    assert printed("wasm", "--env", "A=b=c", shell, "--env", "D=", "--", "env") == "A=b=c\nD=\n"


@pytest.mark.parametrize("status", [0, 1, 42, 200, -1])
def test_the_exit_status(shell, status):
    result = start("wasm", shell, "--", "exit", status)
    assert (result.returncode, result.stderr) == (status % 256, "")


def test_a_trap(shell):
    result = start("wasm", shell, "--", "trap")
    assert result.returncode == 134
    assert result.stderr.startswith("error: the guest trapped: ")
    assert "main" in result.stderr
    assert result.stderr.endswith("`unreachable` instruction executed\n")


def test_stdio_and_folders(shell, tmp_path):
    assert start("wasm", shell, "--", "complain", input="alas").stderr == "alas"
    inside, outside = tmp_path / "open" / "note", tmp_path / "closed"
    inside.parent.mkdir()
    outside.write_text("private")
    granted = ["wasm", shell, "--dir", inside.parent, "--"]
    printed(*granted, "write", inside, input="hello")
    assert inside.read_text() == "hello"
    renamed = ["--dir", f"{inside.parent}::/data"]
    assert printed("wasm", *renamed, shell, "--", "read", "/data/note") == "hello"
    assert (
        printed("wasm", shell, "--dir", "open", "--", "read", "open/note", cwd=tmp_path) == "hello"
    )
    for path in outside, inside.parent / ".." / "closed":
        assert start(*granted, "read", path).returncode == 1
    assert start("wasm", shell, "--", "read", inside).returncode == 1


def test_refusals(shell, tmp_path):
    assert "cannot read" in refusal("wasm", tmp_path / "none.wasm")
    assert "is not a WebAssembly module" in refusal("wasm", ONNX)
    assert "cannot open the folder" in refusal("wasm", shell, "--dir", tmp_path / "none")
    assert "NAME=PATH" in refusal("wasm", shell, "--model", ONNX)
    assert "is not a model" in refusal("wasm", shell, "--model", f"m={shell}")
    assert "two models" in refusal("wasm", shell, *["--model", f"m={ONNX}"] * 2)
    assert "--max-bytes" in refusal("wasm", shell, "--max-bytes", "-1")
    for text, message in [
        ("(module)", "exports no function _start"),
        ('(module (import "elsewhere" "f" (func)))', "elsewhere::f"),
        ('(module (import "wasi_ephemeral_nn" "compute" (func)))', "compute"),
    ]:
        (tmp_path / "guest.wat").write_text(text)
        assert message in refusal("wasm", tmp_path / "guest.wat")
    missing = {**os.environ, "TERCEL_WASMTIME": str(tmp_path / "none.so")}
    assert "pip install wasmtime" in refusal("wasm", shell, env=missing)
