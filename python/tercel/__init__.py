"""Tercel, a neural-network runtime.

model = tercel.load("model.onnx")
session = model.prepare()
outputs = session.run({"x": x})
"""

from tercel._native import (
    DeviceInfo,
    Error,
    Model,
    Session,
    ValueInfo,
    __version__,
    devices,
    load,
)

__all__ = [
    "DeviceInfo",
    "Error",
    "Model",
    "Session",
    "ValueInfo",
    "__version__",
    "devices",
    "load",
]
