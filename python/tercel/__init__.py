"""Tercel, a neural-network runtime.

model = tercel.load("model.onnx")
session = model.prepare()
outputs = session.run({"x": x})

The package is also a namespace of the Python array API standard, over lazy tensors.

y = tercel.sin(tercel.tensor(x) + 1) @ w
dw = tercel.grad(tercel.sum(y), w)
"""

# ruff: noqa: F403

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from tercel import _native as _native
from tercel import nn as nn
from tercel import optim as optim
from tercel._data_types import *
from tercel._data_types import DType as _DType
from tercel._data_types import NamespaceInfo as _NamespaceInfo
from tercel._drawing import *
from tercel._native import *
from tercel._native import __version__ as __version__
from tercel._transformations import *
from tercel._unique import *

__array_api_version__ = "2025.12"
__array_namespace_info__ = _NamespaceInfo

newaxis = None


def __getattr__(name: str) -> _DType:
    # This type comes from ml_dtypes, which is imported only when it is needed.
    if name == "bfloat16":
        return _native.result_type(name)
    raise AttributeError(f"module 'tercel' has no attribute {name!r}")
