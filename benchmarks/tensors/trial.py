"""One engine's turn at one workload."""

import ctypes
import importlib
import json
import os
import pkgutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np

import tercel
from benchmarks.process import peak_resident_bytes, resident_bytes
from benchmarks.tensors.workload import Step, Workload

BASELINE = "PyTorch eager"
ENGINES = (BASELINE, "torch.compile", "Python", "Python compiled", "C++", "C++ compiled")


@dataclass
class Trial:
    seconds: float  # the median of a round
    memory: int  # the peak in bytes: beyond the imports in Python, and of the whole process in C++
    results: list[np.ndarray]  # the C++ program gives only the first element


def workloads() -> dict[str, Workload]:
    """Those in the `WORKLOADS` of each module of this package."""
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = [importlib.import_module(f"{__package__}.{n}") for n in names if n != "__main__"]
    return {each.name: each for module in modules for each in getattr(module, "WORKLOADS", [])}


def computing(step: Step) -> Step:
    def run() -> list[tercel.Tensor]:
        results = step()
        tercel.compute(results)
        return list(results)

    return run


def keep_freed_memory() -> None:
    """Otherwise glibc unmaps PyTorch's intermediates, and page faults take most of its time."""
    trim_threshold, mmap_threshold = -1, -3
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**30)
    libc.mallopt(mmap_threshold, 2**25)


def run_trial(name: str, engine: str, threads: int, seconds: float, program: Path) -> Trial:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    compiled = "compile" in engine
    if engine.startswith("C++"):
        command = [str(program), name, "compiled" if compiled else "lazy", str(seconds)]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        return Trial(report["seconds"], report["peak_bytes"], [np.array(report["first_element"])])

    workload = workloads()[name]
    if engine.startswith("Python"):
        idle_bytes = resident_bytes()
        step = computing(workload.tercel(tercel.compile if compiled else lambda plain: plain))
    else:
        import torch

        keep_freed_memory()
        torch.set_num_threads(threads)
        idle_bytes = resident_bytes()
        step = workload.torch(torch.compile if compiled else lambda plain: plain)

    results = [step()[0].numpy().copy() for _ in range(workload.checked_rounds)]
    times: list[float] = []
    deadline = perf_counter() + seconds
    while not times or perf_counter() < deadline:
        began = perf_counter()
        step()
        times.append(perf_counter() - began)
    return Trial(statistics.median(times), peak_resident_bytes() - idle_bytes, results)
