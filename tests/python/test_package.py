"""The package as a whole: its stubs, its symbols and what it imports."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import tercel


def output_of(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def exported_by(library):
    options = ["--dynamic", "--defined-only", "--demangle", "--just-symbols"]
    return output_of("nm", *options, library).splitlines()


def test_the_stubs_match_the_module():
    # The settings keep mypy from reading all of Ray.
    settings = ["--mypy-config-file", Path(__file__).parents[2] / "pyproject.toml"]
    stubtest = [sys.executable, "-m", "mypy.stubtest", "--concise", *settings, "tercel"]
    result = subprocess.run(stubtest, capture_output=True, text=True, check=False)
    # nanobind has a metaclass and a function type of its own, and an __init__ that takes anything.
    # _tensors.pyi is a part of _native.pyi, and no module.
    expected = re.compile(
        r"metaclass differs|disjoint base|is not a function|\.__init__ is inconsistent"
        r"|_tensors failed to import"
    )
    complaints = (result.stdout + result.stderr).splitlines()
    assert complaints
    assert [line for line in complaints if not expected.search(line)] == []


def test_the_stubs_name_the_functions_arguments():
    def keywords(function):
        arguments = function.args
        named = [argument.arg for argument in arguments.args if not argument.arg.startswith("arg")]
        return named, [argument.arg for argument in arguments.kwonlyargs]

    for stub in Path(tercel.__file__).parent.glob("_*.pyi"):
        for declared in ast.parse(stub.read_text()).body:
            if isinstance(declared, ast.FunctionDef) and hasattr(tercel._native, declared.name):
                signature = getattr(tercel._native, declared.name).__nb_signature__[0][0]
                bound = ast.parse(re.sub(r"\\=?\d+", "0", signature) + ": ...").body[0]
                assert keywords(declared) == keywords(bound), declared.name


def test_the_module_exports_only_its_entry_point():
    assert exported_by(tercel._native.__file__) == ["PyInit__native"]


def test_the_library_exports_only_its_own_symbols():
    library = re.search(r"/.*/libtercel\.so.*", Path("/proc/self/maps").read_text())[0]
    symbols = exported_by(library)
    assert "typeinfo for tercel::Error" in symbols
    header = (Path(__file__).parents[2] / "include" / "tercel.h").read_text()
    functions = set(re.findall(r"\b(tercel_\w+)\(", header))
    assert {symbol for symbol in symbols if "tercel::" not in symbol} == functions


def test_ml_dtypes_is_imported_only_when_needed():
    script = "import sys, tercel; print('ml_dtypes' in sys.modules)"
    assert output_of(sys.executable, "-c", script) == "False\n"


def test_the_version_is_the_projects():
    cmake_lists = Path(__file__).parents[2] / "CMakeLists.txt"
    assert f"project(tercel VERSION {tercel.__version__} " in cmake_lists.read_text()


def test_the_cpu_is_a_device():
    cpu = tercel.devices()[0]
    assert cpu.name == "cpu"
    assert repr(cpu) == f"<tercel.DeviceInfo cpu: {cpu.description}>"
