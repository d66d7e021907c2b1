"""The inner modules of `onnxruntime` that programs import from.

Under the name `onnxruntime`, Python loads these files a second time. So they define nothing, and
only name what `tercel.ort` has.
"""

from tercel.ort.capi import (
    _pybind_state,
    onnxruntime_inference_collection,
    onnxruntime_pybind11_state,
)

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
