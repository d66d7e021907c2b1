"""Columns and JSON as the arrays that a model takes."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import tercel
from tercel._errors import error

Array: TypeAlias = NDArray[Any]


def listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names) or "none"


def inputs_of(model: tercel.Model) -> dict[str, tercel.ValueInfo]:
    return {info.name: info for info in (*model.inputs, *model.optional_inputs)}


def as_input(value: object, info: tercel.ValueInfo, what: str) -> Array:
    """Floats are rounded to the input's type, but nothing is truncated, wrapped or parsed."""
    takes_text = info.dtype == np.dtype(object)
    try:
        array = np.asarray(value, object if takes_text else None)
        # Ray Data gives a column of lists as an array of arrays.
        if array.dtype == object and array.size and isinstance(array.flat[0], np.ndarray):
            array = np.stack(list(array))
    except ValueError:
        raise error("bad_input", f"{what} has rows of different shapes") from None
    if takes_text or array.dtype == info.dtype:
        return array

    assert info.dtype is not None
    if array.size and array.dtype.kind not in _CONVERTIBLE.get(info.dtype.kind, "biuf"):
        held = "missing or mixed values" if array.dtype == object else array.dtype
        raise error("bad_input", f'{what} holds {held}, but input "{info.name}" takes {info.dtype}')
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(info.dtype)
    if info.dtype.kind in "biu" or "int" in info.dtype.name:
        changed = converted != array
    else:
        changed = np.isfinite(array) & ~np.isfinite(converted)
    if changed.any():
        raise error(
            "bad_input",
            f"{what} holds {array[changed][0]}, which does not fit the {info.dtype} of input "
            f'"{info.name}"',
        )
    return converted


# By NumPy's kinds: those that an input of each kind accepts.
_CONVERTIBLE = {"b": "biu", "i": "biu", "u": "biu"}


def row_count(value: object) -> int | None:
    """The length of an array's first axis, or of a sequence."""
    has_rows = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return len(value) if has_rows else None  # type: ignore[arg-type]
