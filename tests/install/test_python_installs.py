"""Installs with pip, and works outside the checkout, as a user would. See `make test-install`."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http

ROOT = Path(__file__).parents[2]
RUN = ["run", "model.onnx", "-i", "image=seven.png", "--labels", "labels.txt"]
# What manylinux lets a wheel expect of the system, as far as Tercel takes it up.
SYSTEM = re.compile(r"lib(c|m|gcc_s|stdc\+\+|z)\.so\.\d")

CLASSIFY = """
import numpy as np, tercel
stroke = np.zeros((1, 1, 28, 28), np.float32)
stroke[..., 4:24, 13:16] = 1
session = tercel.load("model.onnx").prepare(backend={backend!r})
assert session.run({{"image": stroke}})["probabilities"].argmax() == 1
"""
# Each does some work, since libraries that clash may still load.
PEERS = {
    "torch": "assert (torch.ones(8, 8) @ torch.ones(8, 8)).sum() == 512",
    "onnx": "onnx.checker.check_model(onnx.load('model.onnx'), full_check=True)",
    "onnxruntime": "onnxruntime.InferenceSession('model.onnx').run(None, {'image': stroke})",
    "tensorflow": "assert tensorflow.strings.regex_full_match('tercel', 't.*l')",
}


def output_of(*command, **variables):
    """Runs a command that knows nothing of the checkout, or of the environment of the tests."""
    hints = {"PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH"}
    kept = {name: value for name, value in os.environ.items() if name not in hints}
    result = subprocess.run(
        command, env=kept | variables, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip_install(python, *arguments):
    output_of(sys.executable, "-m", "pip", "--python", python, "install", *arguments)


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/digits", tmp_path / "digits"))
    monkeypatch.setenv("OPENVINO_TELEMETRY_OPTOUT", "1")


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/tercel-*.whl")
    return path


@pytest.fixture(scope="module", params=["wheel", "git"])
def environment(request, tmp_path_factory):
    """A new virtual environment, which is never activated."""
    folder = tmp_path_factory.mktemp("an environment")
    output_of(sys.executable, "-m", "venv", "--without-pip", folder)
    from_git = request.param == "git"
    source = f"git+{ROOT.as_uri()}" if from_git else request.getfixturevalue("wheel")
    engines = [f"{name}=={version(name)}" for name in ["onnxruntime", "openvino"]]
    pip_install(folder / "bin/python", "--no-compile", source, *engines)
    return folder


@pytest.fixture
def command(environment):
    return environment / "bin/tercel"


@pytest.fixture(scope="module")
def target(wheel, tmp_path_factory):
    """A folder with nothing but the wheel's files."""
    folder = tmp_path_factory.mktemp("target")
    pip_install(sys.executable, "--no-deps", "--target", folder, wheel)
    return folder


@pytest.mark.parametrize("backend", [None, "onnxruntime", "openvino"])
def test_python_runs_a_model(environment, backend):
    output_of(environment / "bin/python", "-c", CLASSIFY.format(backend=backend))


def test_the_command(command):
    assert "seven" in output_of(command, *RUN)
    assert "probabilities" in output_of(command, "inspect", "model.onnx")
    assert "cpu" in output_of(command, "devices")
    output_of(command, "check", "model.onnx")


def test_the_command_finds_both_engines(command):
    report = output_of(command, "bench", "model.onnx", "--compare")
    ran = report.partition("Did not run")[0]
    assert "onnxruntime" in ran
    assert "openvino" in ran


def test_a_guest(command):
    source = ROOT / "examples/wasm/classify.c"
    output_of("clang", "--target=wasm32-wasi", "-isystem/usr/include/stb", source, "-oguest.wasm")
    flags = ["--dir", ".", "--model", "digits=model.onnx"]
    assert "It is a 7." in output_of(
        command, "wasm", "guest.wasm", *flags, "--", "seven.png", "digits"
    )


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_the_server(command, protocol):
    triton = getattr(tritonclient, protocol)
    stroke = np.zeros((1, 1, 28, 28), np.float32)
    stroke[..., 4:24, 13:16] = 1
    image = triton.InferInput("image", stroke.shape, "FP32").set_data_from_numpy(stroke)
    arguments = [command, "serve", Path.cwd(), "--http-port", "0", "--grpc-port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env={}) as server:
        try:
            line = next(line for line in server.stdout if f"{protocol}://" in line)
            assert "ready\n" in server.stdout
            with triton.InferenceServerClient(line.partition("://")[2].strip()) as client:
                assert client.infer("digits", [image]).as_numpy("probabilities").argmax() == 1
        finally:
            server.terminate()
    assert server.returncode == 0


def test_the_c_interface(environment):
    (package,) = environment.glob("lib/*/site-packages/tercel")
    flags = output_of(
        "pkg-config", "--cflags", "--libs", "tercel", PKG_CONFIG_PATH=package / "pkgconfig"
    )
    output_of("cc", ROOT / "examples/c/classify.c", *shlex.split(flags), "-oclassify")
    assert "digit 7" in output_of("./classify", "model.onnx", LD_LIBRARY_PATH=package)


@pytest.mark.parametrize("first", ["tercel", "peer"])
@pytest.mark.parametrize("peer", PEERS)
def test_the_wheel_works_beside(target, peer, first):
    imports = f"import tercel, {peer}" if first == "tercel" else f"import {peer}, tercel"
    from_the_wheel = f"assert tercel.__file__.startswith({str(target)!r})"
    classify = CLASSIFY.format(backend=None)
    script = "\n".join([imports, from_the_wheel, classify, PEERS[peer], classify])
    output_of(sys.executable, "-c", script, PYTHONPATH=target)


def test_the_wheel_carries_its_libraries(target):
    assert "seven" in output_of(target / "bin/tercel", *RUN)
    for file in [*target.glob("bin/*"), *target.glob("tercel/**/*.so")]:
        for name, path in re.findall(r"(\S+) => (.+)", output_of("ldd", file)):
            assert path.startswith(str(target)) or SYSTEM.fullmatch(name), (file, name)


def test_the_wheel_carries_their_licences(target):
    (info,) = target.glob("*.dist-info")
    listed = re.findall(r"^License-File: (.+)", (info / "METADATA").read_text(), re.MULTILINE)
    assert all((info / "licenses" / name).read_text() for name in listed)
    # This list is auditwheel's own. Its first component is the wheel.
    _, *grafted = json.loads((info / "sboms/auditwheel.cdx.json").read_text())["components"]
    assert grafted
    for name in ["Apache-2.0", "nanobind", *(component["name"] for component in grafted)]:
        assert f"bundled/{name}" in listed
