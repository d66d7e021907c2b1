"""Tercel as the wasi-nn host of guests that run on the `wasmtime` package.

linker = wasmtime.Linker(engine)
linker.define_wasi()
tercel.wasi_nn.add_to_linker(linker, models={"digits": "model.onnx"})
"""

import ctypes
import logging
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

import wasmtime

from tercel import _native
from tercel._native import Model

__all__ = ["add_to_linker"]

_logger = logging.getLogger(__name__)


def add_to_linker(
    linker: wasmtime.Linker,
    models: Mapping[str, Model | str | PathLike[str] | bytes] | None = None,
    *,
    device: str = "cpu",
    backend: str | None = None,
    threads: int | None = None,
    allow_gpu: bool = True,
    max_graphs: int | None = None,
    max_contexts: int | None = None,
    max_bytes: int | None = None,
    log: Callable[[str], object] = _logger.warning,
) -> None:
    """Defines the imports of `wasi_ephemeral_nn`, as native functions that do not take the GIL.

    The linker serves any number of stores. Each has graphs, contexts and limits of its own, and
    what it holds is freed with it.

    models: what `load_by_name` finds. Each is a `Model`, or whatever `tercel.load` takes.
    device, backend: where those run. A guest's own bytes never reach a plug-in.
    threads: the most that one `compute` uses.
    allow_gpu: whether a guest may run its own bytes on a GPU.
    max_graphs, max_contexts, max_bytes: what a store may hold. By default 64, 1024 and 2 GiB.
    log: gets the reason for each errno. By default the logger "tercel.wasi_nn" does. The garbage
        collector cannot see this reference, so it should not lead back to the linker or a store.
    """
    if not isinstance(linker, wasmtime.Linker):
        raise TypeError(f"linker must be a wasmtime.Linker, not {type(linker).__name__}")
    loaded = {
        name: model if isinstance(model, Model) else _native.load(model)
        for name, model in (models or {}).items()
    }
    (library,) = Path(wasmtime.__file__).parent.glob("*/_libwasmtime.so")
    address = ctypes.addressof(linker.ptr().contents)
    limits = max_graphs, max_contexts, max_bytes
    _native._add_wasi_nn(
        address, library, loaded, device, backend, threads, allow_gpu, *limits, log
    )
