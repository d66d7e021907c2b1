"""Functions of functions, and the modes."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ParamSpec, TypeVar

from tercel import _native
from tercel._native import Tensor

__all__ = ["compile", "modes", "record", "value_and_grad"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compile(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:  # noqa: A001
    """`function`, traced once for each signature and from then on replayed as one plan.

    Arguments and results are tensors, or lists, tuples and dicts of them. The signature is their
    types, shapes and devices, and the values of all other arguments: pass a number that varies as
    a tensor. It is traced again if a tensor from outside is assigned to, or replaced and dropped.
    """
    traces: dict[object, object] = {}

    @functools.wraps(function)
    def compiled(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return _native._call_compiled(function, traces, (args, kwargs))

    return compiled


def value_and_grad(
    function: Callable[..., Tensor], argnums: int | tuple[int, ...] = 0
) -> Callable[..., tuple[Tensor, Any]]:
    """A function that gives the value of `function`, and its gradient by some of its arguments.

    Each of those is a tensor, or lists, tuples and dicts of them, and its gradient has that form.
    """
    places = (argnums,) if isinstance(argnums, int) else tuple(argnums)

    @functools.wraps(function)
    def differentiated(*args: object, **kwargs: object) -> tuple[Tensor, Any]:
        def call(sources: dict[int, object]) -> Tensor:
            return function(*(sources.get(i, arg) for i, arg in enumerate(args)), **kwargs)

        positions = [range(len(args))[place] for place in places]
        value, found = _native._value_and_grad(call, {i: args[i] for i in positions})
        gradients = tuple(found[i] for i in positions)
        return value, gradients[0] if isinstance(argnums, int) else gradients

    return differentiated


@contextmanager
def modes(
    *,
    eager: bool | None = None,
    cached: bool | None = None,
    fuse: bool | None = None,
    share_buffers: bool | None = None,
    record: bool | None = None,
    fork: bool | None = None,
) -> Iterator[None]:
    """Switches how this thread's tensor code runs inside a `with`. The switches combine freely.

    eager: compute each operation at once, and not when its result is needed.
    cached: let the buffers of tensors that are gone serve later ones.
    fuse: rewrite operations, and fuse them into larger kernels.
    share_buffers: let intermediates that are not needed at the same time share memory.
    record: let tensors keep their history for `grad`, even once they are computed.
    fork: run each operation on a GPU's tensors there or on the CPU, whichever was faster.
    """
    outer = _native.current_modes()
    wanted = {
        "eager": eager,
        "cached": cached,
        "fuse": fuse,
        "share_buffers": share_buffers,
        "record": record,
        "fork": fork,
    }
    _native._set_modes(outer | {name: on for name, on in wanted.items() if on is not None})
    try:
        yield
    finally:
        _native._set_modes(outer)


def record(records: bool = True) -> AbstractContextManager[None]:
    """Tensors made inside `with record():` keep their history for `grad`, even once computed."""
    return modes(record=records)
