"""Runs a Python program with Tercel in place of ONNX Runtime."""

import runpy
import sys
from pathlib import Path

import tercel.ort


def main() -> None:
    tercel.ort.install()
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [program, *arguments] if not program.startswith("-"):
            sys.argv = [program, *arguments]
            sys.path[0] = str(Path(program).resolve().parent)
            runpy.run_path(program, run_name="__main__")
        case _:
            sys.exit("usage: python -m tercel.ort (PROGRAM.py | -m MODULE) [ARGUMENT...]")


if __name__ == "__main__":
    main()
