"""Tensors' values and gradients beside PyTorch's, and the exchange of tensors with it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.torch
import torch

import tercel

PICKS = np.array([[3, 0], [1, 1], [0, 2]])

UNARY = """abs acos asin asinh atan atanh ceil cos cosh erf exp expm1 floor log1p negative positive
    reciprocal relu round sigmoid sign sin sinh square tan tanh trunc"""
ABOVE_ONE = "acosh log log10 log2 sqrt"
BINARY = "add atan2 divide hypot logaddexp maximum minimum multiply remainder subtract"

Function = Callable[..., Any]


def alike(name: str, arguments: Function) -> tuple[Function, Function]:
    return (
        lambda a, b: getattr(tercel, name)(*arguments(a, b)),
        lambda a, b: getattr(torch, name)(*arguments(a, b)),
    )


def twice(function: Function) -> tuple[Function, Function]:
    return function, function


def assigned(x: Any, key: Any, value: Any) -> Any:
    x = x * 1
    x[key] = value
    return x


# In Tercel and in PyTorch, of two operands of shape (3, 4) with elements in (-1, 1).
CASES: dict[str, tuple[Function, Function]] = {
    **{name: alike(name, lambda a, b: [a * b]) for name in UNARY.split()},
    **{name: alike(name, lambda a, b: [a * b + 2]) for name in ABOVE_ONE.split()},
    **{name: alike(name, lambda a, b: [a, b[0]]) for name in BINARY.split()},
    "copysign": alike("copysign", lambda a, b: [a * b, b]),
    "pow": alike("pow", lambda a, b: [a + 1, b]),
    "where": alike("where", lambda a, b: [a > 0, a, b]),
    "clip": alike("clip", lambda a, b: [a, b, b + 0.5]),
    "softmax": alike("softmax", lambda a, b: [a * b, 0]),
    "log_softmax": alike("log_softmax", lambda a, b: [a * b, 1]),
    "einsum": alike("einsum", lambda a, b: ["ij,kj->ki", a, b]),
    "tile": alike("tile", lambda a, b: [a * b, (2, 1, 3)]),
    **{
        name: alike(name, lambda a, b: [a * b])
        for name in ("sum", "prod", "mean", "max", "min", "tril", "triu", "diff")
    },
    **{name: alike(name, lambda a, b: [[a, b]]) for name in ("concat", "stack")},
    "matmul": twice(lambda a, b: a @ b.mT @ a[:, 0]),
    "index": twice(lambda a, b: a[PICKS % 3, PICKS][..., None] * b[1, ::2]),
    "mask": twice(lambda a, b: (a * b)[a > 0]),
    "assign": twice(lambda a, b: assigned(a, np.s_[1:, ::2], b[0, :2])),
    "std": (lambda a, b: tercel.std(a * b, axis=0, correction=1), lambda a, b: (a * b).std(0)),
    "sort": (lambda a, b: tercel.sort(a * b), lambda a, b: (a * b).sort().values),
    "roll": (lambda a, b: tercel.roll(a, 5) * b, lambda a, b: a.roll(5) * b),
    "flip": (lambda a, b: tercel.flip(a) * b, lambda a, b: a.flip(0, 1) * b),
    "cumsum": (lambda a, b: tercel.cumulative_sum(a * b, axis=1), lambda a, b: (a * b).cumsum(1)),
    "cumprod": (
        lambda a, b: tercel.cumulative_prod(a + b, axis=0),
        lambda a, b: (a + b).cumprod(0),
    ),
    "take_along_axis": (
        lambda a, b: tercel.take_along_axis(a * b, PICKS),
        lambda a, b: (a * b).gather(1, torch.tensor(PICKS)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name: str) -> None:
    random = np.random.default_rng(0)
    inputs = random.uniform(-1, 1, (2, 3, 4)).astype("f")
    ours = [tercel.tensor(x) for x in inputs]
    theirs = [torch.tensor(x, requires_grad=True) for x in inputs]
    found, expected = CASES[name][0](*ours), CASES[name][1](*theirs)
    seed = np.asarray(random.normal(size=found.shape), "f")
    slopes = torch.autograd.grad(expected, theirs, torch.tensor(seed))
    for a, b in zip([found, *tercel.grad(found, ours, seed)], [expected, *slopes], strict=True):
        torch.testing.assert_close(torch.from_dlpack(a), b, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["bool", "int8", "float16", "bfloat16", "float64"])
def test_exchange(name: str, tmp_path: Path) -> None:
    source = torch.arange(6).reshape(2, 3).to(getattr(torch, name))
    x = tercel.from_dlpack(source.T)
    assert (x.dtype.name, x.tolist()) == (name, source.T.tolist())
    torch.from_dlpack(x).zero_()
    assert torch.from_dlpack(x, copy=False).tolist() == source.T.tolist()

    path = tmp_path / "x.safetensors"
    tercel.save_safetensors({"odd": np.ones(1, "u1"), "x": x}, path)
    assert safetensors.torch.load_file(path)["x"].tolist() == x.tolist()
    safetensors.torch.save_file({"x": source}, path)
    assert tercel.load_safetensors(path)["x"].tolist() == source.tolist()
