"""Holds Tercel's declarations of Wasmtime's C interface to those that its wheel has.

Its makers generate those from the headers.
"""

import ctypes
import re
import subprocess
from pathlib import Path

from wasmtime import _bindings, _ffi

ROOT = Path(__file__).parents[2]
HEADERS = ["wasi_nn/wasmtime/api.h", "cli/wasm/wasmtime.h"]
TEXT = "".join((ROOT / "src" / header).read_text() for header in HEADERS)

# How a call passes a type: -1 for nothing, 0 for any pointer, and otherwise its size.
PASSING = """
#include "cli/wasm/wasmtime.h"
using namespace tercel::cli;
template <class T> constexpr int passed = std::is_pointer_v<T> ? 0 : sizeof(T);
template <> constexpr int passed<void> = -1;
template <class Owner, class R, class... A>
constexpr std::array<int, 1 + sizeof...(A)> passing(Function<R(A...)> Owner::*) {
  return {passed<R>, passed<A>...};
}
"""


def passed(kind):
    if kind is None:
        return -1
    is_pointer = issubclass(kind, ctypes._Pointer | ctypes._CFuncPtr | ctypes.c_void_p)
    return 0 if is_pointer else ctypes.sizeof(kind)


def test_functions_constants_and_structs():
    functions = re.findall(r'(\w+)\{\s*library,\s*"(\w+)"\}', TEXT)
    assert len(functions) == len(re.findall(r"\{\s*library,", TEXT)) > 30
    claims = []
    for member, name in functions:
        theirs = getattr(_bindings, f"_{name}")
        sizes = ", ".join(str(passed(kind)) for kind in (theirs.restype, *theirs.argtypes))
        claims.append(f"passing(&ProgramApi::{member}) == std::array{{{sizes}}}")
    constants = re.findall(r"(WASM\w+) = \d", TEXT)
    claims += [f"{name} == {getattr(_ffi, name).value}" for name in constants]
    structs = re.findall(r"(?:struct|union) (\w+_t) \{", TEXT)
    claims += [f"sizeof({name}) == {ctypes.sizeof(getattr(_bindings, name))}" for name in structs]
    claims.append(f"offsetof(wasmtime_extern_t, of) == {_bindings.wasmtime_extern_t.of.offset}")

    source = PASSING + "\n".join(f"static_assert({claim});" for claim in claims)
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    subprocess.run([*command, "-xc++", "-"], input=source, text=True, check=True)
