"""Layers, activations and losses, with PyTorch's names, layouts and initial distributions."""

# ruff: noqa: F403, PLC0414

from collections.abc import Callable, Iterator
from math import prod as _prod

from tercel._errors import error as _error
from tercel._native import Tensor, reshape
from tercel._native import log_softmax as log_softmax
from tercel._native import relu as relu
from tercel._native import sigmoid as sigmoid
from tercel._native import softmax as softmax
from tercel._native import tanh as tanh
from tercel._nn import *
from tercel._nn import Module


def flatten(x: Tensor, /) -> Tensor:
    """Each item of a batch as one row."""
    return reshape(x, (len(x), _prod(x.shape[1:])))


class Function(Module):
    """A function and its settings as a module, such as `Function(max_pool2d, 2)`."""

    def __init__(self, function: Callable[..., Tensor], /, *args: object, **kwargs: object) -> None:
        super().__init__()
        self._apply: Callable[[Tensor], Tensor] = lambda x: function(x, *args, **kwargs)

    def forward(self, x: Tensor) -> Tensor:
        return self._apply(x)


class Sequential(Module):
    """Runs modules and plain functions in order. They are named "0", "1", ..., as in PyTorch."""

    def __init__(self, *layers: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        for layer in layers:
            self.append(layer)

    def append(self, layer: Callable[[Tensor], Tensor]) -> None:
        if isinstance(layer, type) or not callable(layer):
            raise _error("bad_input", f"a layer is a module or a function, not {layer!r}")
        setattr(self, str(len(self)), layer if isinstance(layer, Module) else Function(layer))

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            x = layer(x)
        return x

    def __len__(self) -> int:
        return len(self.children())

    def __iter__(self) -> Iterator[Module]:
        return iter(self.children())

    def __getitem__(self, index: int) -> Module:
        return self.children()[index]
