"""How plug-ins and their engines are found, each time in a process of its own."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command import printed

import tercel

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
PROLOGUE = f"""
import os, sys
import numpy as np
import tercel
model = tercel.load({str(EXAMPLE / "model.onnx")!r})
x = {{"x": np.array([-1, 2], np.float32)}}
def attempt(action):
    try:
        print(action())
    except tercel.Error as error:
        print(error)
def run_on(backend):
    attempt(lambda: model.prepare(backend=backend, threads=2).run(x)["y"])
"""


def lines_from(script, **environment):
    result = subprocess.run(
        [sys.executable, "-c", PROLOGUE + script],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def package(name):
    return Path(importlib.util.find_spec(name).origin).parent


def shipped(name):
    needed = subprocess.check_output(["ldd", tercel._native.__file__], text=True)
    library = re.search(r"/\S*/libtercel\.so", needed)[0]
    return Path(library).with_name("tercel-plugins") / f"tercel_{name}.so"


def test_nothing_is_loaded_until_a_name_needs_it():
    script = """
def loaded():
    maps = open("/proc/self/maps").read()
    print([name for name in ["onnxruntime", "openvino"] if name in maps])
run_on(None); loaded(); run_on("onnxruntime"); loaded(); run_on("openvino"); loaded()
print({"onnxruntime", "openvino"} & set(sys.modules))"""
    assert lines_from(script) == [
        *["[1. 0.]", "[]"],
        *["[1. 0.]", "['onnxruntime']"],
        *["[1. 0.]", "['onnxruntime', 'openvino']"],
        "set()",
    ]


def test_a_missing_library_can_be_named_until_the_plugin_starts(tmp_path):
    script = f"""
run_on("onnxruntime")
tercel.set_engine_library("onnxruntime", {str(package("onnxruntime") / "capi")!r})
run_on("onnxruntime")
attempt(lambda: tercel.set_engine_library("onnxruntime", "other.so"))
attempt(lambda: tercel.set_engine_library("nothing", "other.so"))
tercel.set_engine_library("openvino", tercel._native.__file__)
run_on("openvino")"""
    missing, works, late, unknown, wrong = lines_from(script, TERCEL_ONNXRUNTIME_LIBRARY=tmp_path)
    assert f"onnxruntime cannot start: {tmp_path}/libonnxruntime.so: cannot open" in missing
    assert works == "[1. 0.]"
    assert late == "onnxruntime has started already, so its library cannot change"
    assert unknown == 'there is no plug-in "nothing"'
    assert re.search("openvino cannot start: .*undefined symbol: ov_", wrong)


def test_a_plugin_is_found_on_the_path_under_its_own_name(tmp_path):
    shutil.copy(shipped("onnxruntime"), tmp_path / "tercel_renamed.so")
    (tmp_path / "tercel_openvino.so").write_text("no library")
    renamed, broken = lines_from(
        'run_on("renamed"); run_on("openvino")', TERCEL_PLUGIN_PATH=tmp_path
    )
    assert 'tercel_renamed.so calls itself "onnxruntime"' in renamed
    assert f"cannot load the plug-in {tmp_path}/tercel_openvino.so" in broken


def test_an_added_plugin_takes_the_place_of_a_shipped_one(tmp_path):
    copy = str(shutil.copy(shipped("onnxruntime"), tmp_path / "mine.so"))
    script = f"""
print(tercel.add_backend({copy!r}))
run_on("onnxruntime")
print("tercel_onnxruntime" in open("/proc/self/maps").read())"""
    assert lines_from(script) == ["onnxruntime", "[1. 0.]", "False"]


@pytest.mark.parametrize(
    ("backend", "anew"), [("onnxruntime", "[1. 0.]"), ("openvino", "started before this process")]
)
def test_a_forked_child_does_not_wait_for_threads_that_it_lacks(backend, anew):
    script = f"""
session = model.prepare(backend={backend!r}, threads=2)
session.run(x)
if os.fork() == 0:
    attempt(lambda: session.run(x))
    del session
    run_on({backend!r})
    sys.stdout.flush()
    os._exit(0)
os.wait()
print(session.run(x)["y"])"""
    inherited, prepared_anew, parent = lines_from(script, PYTHONWARNINGS="ignore")
    assert "it was prepared before this process was forked" in inherited
    assert anew in prepared_anew
    assert parent == "[1. 0.]"


@pytest.mark.parametrize(
    ("backend", "variable", "folder"),
    [
        ("openvino", "LD_LIBRARY_PATH", package("openvino") / "libs"),
        ("onnxruntime", "VIRTUAL_ENV", sys.prefix),
    ],
)
def test_the_command_finds_an_engine(backend, variable, folder):
    arguments = [
        "run",
        EXAMPLE / "model.onnx",
        "-i",
        f"x={EXAMPLE / 'x.npy'}",
        "--backend",
        backend,
    ]
    assert "[1.5, 0, 3]" in printed(*arguments, env={variable: str(folder)})


@pytest.mark.parametrize("name", ["onnxruntime", "openvino"])
def test_a_plugin_has_one_symbol_and_links_to_no_engine(name):
    def output_of(*command):
        return subprocess.check_output([*command, shipped(name)], text=True)

    assert output_of("nm", "--dynamic", "--defined-only", "--just-symbols") == "tercel_plugin\n"
    assert not re.search("libtercel|libonnx|libopenvino", output_of("readelf", "--dynamic"))
