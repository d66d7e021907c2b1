"""Holds the declarations in src/backends/cuda/api to each of NVIDIA's headers that is installed."""

import os
import re
import site
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "src"
FOLDERS = [
    *sorted(Path(site.getsitepackages()[0]).glob("nvidia/*/include")),
    Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include",
]
HEADERS = {"Cuda": "cuda.h", "Nvrtc": "nvrtc.h", "CublasLt": "cublasLt.h", "Cudnn": "cudnn.h"}

# Two types are alike if a call passes them alike. What is opaque on either side matches anything.
ALIKE = """
#include <type_traits>
template <class T> concept Opaque = std::is_void_v<T> || !requires { sizeof(T); };
template <class A, class B> constexpr bool alike = [] {
  if constexpr (Opaque<A> || Opaque<B>) return true;
  else if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>)
    return alike<std::remove_pointer_t<A>, std::remove_pointer_t<B>>;
  else return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B> &&
              std::is_floating_point_v<A> == std::is_floating_point_v<B>;
}();
template <class R, class... A, class S, class... B>
constexpr bool alike<R(A...), S(B...)> = alike<R, S> && (alike<A, B> && ...);
namespace ours = tercel::cuda;
"""


def header_of(library):
    return f"backends/cuda/api/{library.lower()}.h"


def assertions(library):
    """Ours are read before NVIDIA's header, since some of its constants are macros."""
    text = (SOURCES / header_of(library)).read_text()
    constants = re.findall(r"\b([A-Z][A-Z0-9_]+) = \d", text)
    functions = re.findall(r'(\w+)\{\s*library,\s*"(\w+)"\}', text)
    assert len(functions) == len(re.findall(r"\{\s*library,", text)) > 0
    lines = [f'#include "{header_of(library)}"', ALIKE]
    lines += [f"constexpr long our_{name} = ours::{name};" for name in constants]
    lines.append(f"#include <{HEADERS[library]}>")
    lines += [f"static_assert(our_{name} == {name});" for name in constants]
    for member, name in functions:
        signature = f"decltype(ours::{library}Api::{member})::Signature"
        lines.append(f"static_assert(alike<{signature}, decltype({name})>);")
        # The header sends a function's plain name to its present version.
        lines += [f"#ifdef {name}", f"#error {name} has a later version", "#endif"]
    for name, body in re.findall(r"struct (\w+_t) \{(.*?)\};", text, re.DOTALL):
        lines.append(f"static_assert(sizeof(ours::{name}) == sizeof({name}));")
        lines += [
            f"static_assert(offsetof(ours::{name}, {field}) == offsetof({name}, {field}));"
            for field in re.findall(r"(\w+)(?:\[\d+\])?;", body)
        ]
    return "\n".join(lines)


def folders_with(header):
    found = [folder for folder in FOLDERS if (folder / header).exists()]
    if not found:
        pytest.skip(f"{header} is not installed")
    return found


@pytest.mark.parametrize("library", HEADERS)
def test_functions_constants_and_structs(library):
    for folder in folders_with(HEADERS[library]):
        others = [f"-isystem{path}" for path in (folder, *FOLDERS)]
        if library.startswith(("Cublas", "Cudnn")):
            folders_with("crt/host_defines.h")  # they include it, and only a toolkit has it
        command = ["c++", "-std=c++20", "-fsyntax-only", "-w", f"-I{SOURCES}", *others]
        subprocess.run([*command, "-xc++", "-"], input=assertions(library), text=True, check=True)


def test_types_of_the_attributes_of_cublaslt():
    """The header gives each in the comment before it."""
    ours = re.findall(r"(\w+) = \d+, +// (.+)", (SOURCES / header_of("CublasLt")).read_text())
    assert ours
    for folder in folders_with("cublasLt.h"):
        text = (folder / "cublasLt.h").read_text()
        for name, type_name in ours:
            comment = text[: text.index(f"  {name} =")].rpartition("/**")[2]
            assert re.search(rf"\b{re.escape(type_name)}", comment), f"{name} in {folder}"
