"""Stands in for the `onnxruntime` module, so that an existing program runs on Tercel.

    import tercel.ort as onnxruntime

For a library that imports `onnxruntime` itself, call `tercel.ort.install()` first, or start the
program with `python -m tercel.ort PROGRAM.py`.
"""

import sys

from tercel.ort import capi
from tercel.ort.binding import IOBinding
from tercel.ort.descriptions import ModelMetadata, NodeArg
from tercel.ort.environment import (
    INTERFACE_VERSION,
    disable_telemetry_events,
    enable_telemetry_events,
    get_build_info,
    get_version_string,
    has_collective_ops,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
    set_seed,
)
from tercel.ort.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtAllocatorType,
    OrtMemType,
    RunOptions,
    SessionOptions,
)
from tercel.ort.providers import get_all_providers, get_available_providers, get_device
from tercel.ort.session import InferenceSession
from tercel.ort.value import OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtMemType",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "has_collective_ops",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]

__version__ = INTERFACE_VERSION


def install() -> None:
    """Makes every later `import onnxruntime` in this process give this module."""
    this = sys.modules[__name__]
    if sys.modules.setdefault("onnxruntime", this) is not this:
        raise RuntimeError("onnxruntime is imported already; call tercel.ort.install() earlier")
