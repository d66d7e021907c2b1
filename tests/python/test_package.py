"""The package as a whole: its stubs, its symbols and what it imports."""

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
    stubtest = [sys.executable, "-m", "mypy.stubtest"]
    allowlist = Path(__file__).with_name("stubtest_allowlist.txt")
    assert "Success" in output_of(*stubtest, "--allowlist", allowlist, "tercel")


def test_the_module_exports_only_its_entry_point():
    assert exported_by(tercel._native.__file__) == ["PyInit__native"]


def test_the_library_exports_only_its_own_symbols():
    library = re.search(r"/.*/libtercel\.so.*", Path("/proc/self/maps").read_text())[0]
    symbols = exported_by(library)
    assert "typeinfo for tercel::Error" in symbols
    assert [symbol for symbol in symbols if "tercel::" not in symbol] == []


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
