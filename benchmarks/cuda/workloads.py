"""A workload as both a PyTorch module and an ONNX file.

A maker is a function that exports a workload into the folder that it is given.
"""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.workload import Workload

Maker = Callable[[Path], None]


@dataclass
class Exported:
    module: torch.nn.Module
    files: Workload


def own_makers() -> dict[str, Maker]:
    from benchmarks.models import export
    from benchmarks.models.__main__ import RECIPES

    def write(name: str, folder: Path) -> None:
        export.write(RECIPES[name](), Workload(folder))

    return {name: partial(write, name) for name in RECIPES}


def makers(script: Path | None) -> dict[str, Maker]:
    """Those in the script's WORKLOADS, or else the benchmark's own, but for the converted ones.

    PyTorch has no module that computes what those do.
    """
    found = runpy.run_path(str(script))["WORKLOADS"] if script else own_makers()
    return {name: make for name, make in found.items() if not name.endswith(("_int8", "_f16"))}


def export(make: Maker, folder: Path) -> Exported:
    """Runs a maker, and keeps the module that it hands to the exporter."""
    modules = []
    real_export = torch.onnx.export

    def watched(module: torch.nn.Module, *arguments: Any, **options: Any) -> None:
        modules.append(module)
        try:
            real_export(module, *arguments, **options)
        except Exception:  # the tracer cannot follow all of the later versions of transformers
            later = {"dynamo": True, "dynamic_axes": None, "opset_version": None, "verbose": False}
            real_export(module, *arguments, **(options | later))

    torch.manual_seed(0)
    with patch("torch.onnx.export", watched):
        make(folder)
    return Exported(modules[-1].eval(), Workload(folder))
