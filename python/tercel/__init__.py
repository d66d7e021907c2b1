"""Tercel, a neural-network runtime.

model = tercel.load("model.onnx")
session = model.prepare()
outputs = session.run({"x": x})
"""

from tercel._native import (
    CheckResult,
    DeviceInfo,
    Error,
    Model,
    Session,
    ValueInfo,
    __version__,
    check,
    devices,
    load,
)

__all__ = [
    "CheckResult",
    "DeviceInfo",
    "Error",
    "Model",
    "Session",
    "ValueInfo",
    "__version__",
    "check",
    "devices",
    "load",
]
