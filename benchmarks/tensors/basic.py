"""The workloads of basic_workloads.cpp, which draws the same numbers."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from types import ModuleType
from typing import Any

import tercel
from benchmarks.tensors.workload import Compiler, Step, Workload

SIDE = 1024


def normal(*shapes: tuple[int, ...]) -> list[tercel.Tensor]:
    generator = tercel.Generator(0)
    return [tercel.randn(shape, generator=generator) for shape in shapes]


def chain(xp: ModuleType, x: Any, y: Any) -> Any:
    return xp.relu(x * y + 1) * xp.sigmoid(x) - xp.tanh(y) * 0.5 + x * x


def total(xp: ModuleType, x: Any) -> Any:
    return xp.sum(x)


def matmuls(_: ModuleType, x: Any, matrix: Any) -> Any:
    for _round in range(1000):
        x = x @ matrix
    return x


def with_reflection() -> list[tercel.Tensor]:
    """Under a reflection, the values neither grow nor vanish."""
    v, x = normal((SIDE, 1), (SIDE, SIDE))
    return [x, tercel.eye(SIDE) - 2 * (v @ v.T) / tercel.sum(v * v)]


def million(_: ModuleType, x: Any) -> Any:
    for _round in range(500_000):
        x = x * 0.999 + 0.001
    return x


def in_both(
    function: Callable[..., Any], inputs: Callable[[], Sequence[tercel.Tensor]]
) -> dict[str, Any]:
    def with_tercel(compiler: Compiler) -> Step:
        arguments = inputs()
        tercel.compute(arguments)
        run = compiler(partial(function, tercel))
        return lambda: [run(*arguments)]

    def with_torch(compiler: Compiler) -> Step:
        import torch

        arguments = [torch.from_dlpack(x) for x in inputs()]
        run = compiler(partial(function, torch))
        return lambda: [run(*arguments)]

    return {"tercel": with_tercel, "torch": with_torch}


def mlp_loss(xp: ModuleType, p: Sequence[Any], x: Any, y: Any) -> Any:
    error = xp.relu(xp.relu(x @ p[0] + p[1]) @ p[2] + p[3]) @ p[4] + p[5] - y
    return xp.mean(error * error)


def mlp_inputs() -> list[tercel.Tensor]:
    *weights, x, y = normal(*pairwise((64, 128, 128, 10)), (32, 64), (32, 10))
    layers = [(w / w.shape[0] ** 0.5, tercel.zeros(w.shape[1])) for w in weights]
    return [*(parameter for layer in layers for parameter in layer), x, y]


def mlp_with_tercel(compiler: Compiler) -> Step:
    *parameters, x, y = inputs = mlp_inputs()
    tercel.compute(inputs)

    @compiler
    def descend(x: tercel.Tensor, y: tercel.Tensor, *now: tercel.Tensor) -> list[tercel.Tensor]:
        loss = mlp_loss(tercel, now, x, y)
        return [loss, *(p - 0.01 * g for p, g in zip(now, tercel.grad(loss, now), strict=True))]

    def step() -> Sequence[tercel.Tensor]:
        results: list[tercel.Tensor] = descend(x, y, *parameters)
        parameters[:] = results[1:]
        return results

    return step


def mlp_with_torch(compiler: Compiler) -> Step:
    """Without modules or an optimizer, which would only add to PyTorch's time."""
    import torch

    *parameters, x, y = (torch.from_dlpack(x) for x in mlp_inputs())
    for parameter in parameters:
        parameter.requires_grad_()
    loss_of = compiler(partial(mlp_loss, torch))

    def step() -> Sequence[Any]:
        loss = loss_of(parameters, x, y)
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            torch._foreach_add_(parameters, gradients, alpha=-0.01)
        return [loss.detach()]

    return step


WORKLOADS = [
    Workload(
        "chain",
        "10 elementwise operations on 1024x1024",
        **in_both(chain, partial(normal, (SIDE, SIDE), (SIDE, SIDE))),
    ),
    Workload(
        "mlp",
        "a training step of a 64-128-128-10 MLP, batch 32",
        mlp_with_tercel,
        mlp_with_torch,
        checked_rounds=3,
    ),
    Workload("sum", "the sum of 1024x1024", **in_both(total, partial(normal, (SIDE, SIDE)))),
    Workload(
        "matmuls",
        "1,000 chained 1024x1024 products",
        **in_both(matmuls, with_reflection),
        tolerance=1e-3,  # the rounding of a thousand products
    ),
    Workload(
        "million",
        "a loop of a million operations on 16 numbers",
        **in_both(million, partial(normal, (16,))),
        compiles=False,
    ),
]
