"""Pickles of models and sessions.

Stored pickles name this module and its two `load_` functions. Their other contents are built-in
types, so that any release gets as far as reading the version.
"""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from tercel import _native
from tercel._errors import error
from tercel._native import Model, Session

VERSION = 1

_Reduced = tuple[Callable[..., object], tuple[object, ...]]


def reduce_model(model: Model, protocol: int) -> _Reduced:
    return load_model, (VERSION, _values_of(model, protocol))


def reduce_session(session: Session, protocol: int) -> _Reduced:
    values = _native._session_values(session)
    return load_session, (VERSION, _values_of(session.model, protocol), values)


def load_model(version: int, *contents: Any) -> Model:  # noqa: ANN401
    if version > VERSION:
        raise error(
            "unsupported",
            f"the pickle is of version {version}, and Tercel {_native.__version__} reads up to "
            f"version {VERSION}; upgrade Tercel",
        )
    (values,) = contents
    buffers = [bytes(each) if _may_change(each) else each for each in values["buffers"]]
    return _native._model_from(values | {"buffers": buffers})


def load_session(version: int, *contents: Any) -> Session:  # noqa: ANN401
    return _native._session_from(load_model(version, *contents[:1]), *contents[1:])


def _values_of(model: Model, protocol: int) -> dict[str, Any]:
    try:
        values = _native._model_values(model)
    except _native.Error as cause:
        raise error(cause.code, f"cannot pickle the model: {cause}") from None
    carry = pickle.PickleBuffer if protocol >= 5 else bytes
    return values | {"buffers": [carry(each) for each in values["buffers"]]}


def _may_change(buffer: Any) -> bool:  # noqa: ANN401
    """Looks behind views, since pickle puts a read-only one on whatever it is given."""
    view = memoryview(buffer)
    if not view.readonly:
        return True
    behind = buffer.base if isinstance(buffer, np.ndarray) else view.obj
    try:
        return behind is not buffer and _may_change(behind)
    except TypeError:  # an owner that exposes no bytes
        return False
