# The compiled part of tercel.optim.

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from tercel._native import Tensor
from tercel._nn import Parameter

_Parameters: TypeAlias = Iterable[Parameter | Tensor] | Mapping[str, Parameter | Tensor]
_Gradients: TypeAlias = Iterable[Tensor | None] | Mapping[str, Tensor | None]
_Form = TypeVar("_Form", bound=_Gradients)

class Optimizer:
    lr: float
    @property
    def parameters(self) -> Any: ...  # noqa: ANN401
    def step(self, gradients: _Gradients) -> None: ...
    def minimize(self, loss: Tensor) -> Tensor: ...
    def state_dict(self) -> dict[str, Tensor]: ...
    def load_state_dict(self, state: Mapping[str, Tensor | ArrayLike]) -> None: ...

class SGD(Optimizer):
    def __init__(
        self,
        parameters: _Parameters,
        lr: float = 1e-3,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None: ...

class Adam(Optimizer):
    def __init__(
        self,
        parameters: _Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None: ...

class AdamW(Optimizer):
    def __init__(
        self,
        parameters: _Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None: ...

def clip_grad_norm(gradients: _Form, max_norm: float) -> _Form: ...
