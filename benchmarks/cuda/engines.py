"""Tercel and PyTorch at one precision, with their inputs and outputs on the device."""

import copy
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

import tercel
from benchmarks.cuda.workloads import Exported
from benchmarks.workload import Arrays

NARROW = {"fp16": torch.float16, "bf16": torch.bfloat16}


@dataclass
class Engine:
    place: Callable[[Arrays], Any]
    run: Callable[[Any], Any]  # returns when the device is done
    fetch: Callable[[Any], list[np.ndarray]]
    profile: Callable[[], object] = dict


def load_tercel(exported: Exported, device: str, precision: str, libraries: bool = True) -> Engine:
    session = tercel.load(exported.files.model).prepare(device=device, precision=precision)

    def place(feed: Arrays) -> dict[str, Any]:
        return {name: tercel.tensor(x, device=device) for name, x in feed.items()}

    inputs = place(exported.files.inputs())
    with patch.dict(os.environ, {} if libraries else {"TERCEL_CUDA_LIBRARY_FLOPS": "inf"}):
        session.run(inputs)

    def profile() -> object:
        kernels = zip(session.report(inputs)["kernels"], session.profile(inputs), strict=True)
        return [f"{1e6 * time:.1f} us, {one['name']}: {one['detail']}" for one, time in kernels]

    return Engine(
        place,
        session.run,
        lambda outputs: [np.asarray(x) for x in outputs.values()],
        profile,
    )


def load_pytorch(exported: Exported, device: str, precision: str, compiles: bool = False) -> Engine:
    """In 16 bits all of the module is converted, which is faster than autocast and less exact."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision != "native"
    on_cuda = device.startswith("cuda")
    target = device if on_cuda else "cpu"
    dtype = NARROW.get(precision, torch.float32)
    module = copy.deepcopy(exported.module).to(target, dtype)
    if compiles:
        module = torch.compile(module, mode="reduce-overhead", dynamic=False)

    def place(feed: Arrays) -> list[torch.Tensor]:
        tensors = map(torch.from_numpy, feed.values())
        return [x.to(target, dtype if x.is_floating_point() else x.dtype) for x in tensors]

    def run(inputs: list[torch.Tensor]) -> Any:
        outputs = module(*inputs)
        if on_cuda:
            torch.cuda.synchronize(target)
        return outputs

    return Engine(place, run, flattened)


def flattened(outputs: Any) -> list[np.ndarray]:
    if isinstance(outputs, torch.Tensor):
        return [outputs.float().cpu().numpy().copy()]
    return [x for part in outputs for x in flattened(part)]
