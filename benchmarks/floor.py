"""The time that a workload would take if the hardware's ceilings were its only limits.

It assumes direct multiplication and weights that come from memory, so Winograd's algorithm can
pass it, as can a model that fits in cache.
"""

import importlib
import json
import subprocess
from pathlib import Path

from benchmarks.results import Ceilings, Floor
from benchmarks.traits import Traits
from benchmarks.workload import Workload

# Kernels whose arithmetic is no part of a matmul or a convolution.
MINOR_KERNELS = {"elementwise", "normalize", "pool", "reduce", "softmax"}


def terms_per_lane(precision: str) -> int:
    """How many products this processor's best exact instruction sums, where f32 takes one."""
    features = set(Path("/proc/cpuinfo").read_text().split())
    if precision == "int8":
        return 4 if features & {"avx512_vnni", "avx_vnni", "asimddp"} else 2
    return 2 if precision == "bf16" and features & {"avx512_bf16", "bf16"} else 1


def measure_ceilings(program: Path, threads: int) -> Ceilings:
    ceilings: Ceilings = json.loads(subprocess.check_output([program.absolute(), str(threads)]))
    return ceilings


def product_flops(workload: Workload) -> int:
    session = importlib.import_module("tercel").load(workload.model).prepare()
    kernels = session.report(workload.inputs())["kernels"]
    return sum(kernel["flops"] for kernel in kernels if kernel["name"] not in MINOR_KERNELS)


def floor_of(flops: int, traits: Traits, precision: str, ceilings: Ceilings) -> Floor:
    rounded = precision == "bf16" and traits.precision != "int8"
    rate = ceilings["flops_per_second"] * terms_per_lane("bf16" if rounded else traits.precision)
    weight_bytes = traits.weight_bytes // (2 if rounded and traits.precision == "f32" else 1)
    computing, reading = flops / rate, weight_bytes / ceilings["bytes_per_second"]
    return Floor(
        flops=flops,
        weight_bytes=weight_bytes,
        seconds=max(computing, reading),
        bound="compute" if computing >= reading else "memory",
    )
