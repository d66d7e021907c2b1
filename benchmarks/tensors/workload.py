from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

# One round of work. It gives tensors, all of which are then computed.
Step: TypeAlias = Callable[[], Sequence[Any]]
# `tercel.compile`, `torch.compile`, or a function that changes nothing.
Compiler: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


@dataclass(frozen=True)
class Workload:
    """The same work on the same numbers in both libraries, and in C++ under the same name.

    The first result of each of the first `checked_rounds` rounds is compared with PyTorch's.
    """

    name: str
    description: str
    tercel: Callable[[Compiler], Step]
    torch: Callable[[Compiler], Step]
    compiles: bool = True
    checked_rounds: int = 1
    tolerance: float = 1e-4
