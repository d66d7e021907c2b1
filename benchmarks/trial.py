"""One engine's turn at one workload."""

import importlib
import statistics
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from benchmarks.engines import Engine, Setup
from benchmarks.process import peak_resident_bytes, resident_bytes
from benchmarks.workload import Workload

FEWEST_CALLS = 3
MOST_CALLS = 10_000  # or a tiny model's list of times would show in its memory


@dataclass
class Trial:
    latency: float  # the median, in seconds
    first_result: float  # seconds from the file, with the engine's package already imported
    memory: int  # the peak in bytes, beyond what the process held before it read the file
    outputs: list[np.ndarray]  # for each feed in turn


def run_trial(engine: Engine, setup: Setup, workload: Workload, seconds: float) -> Trial:
    package = importlib.import_module(engine.package)
    feeds = workload.feeds()
    idle_bytes = resident_bytes()

    began = perf_counter()
    run = engine.load(package, setup)
    run(feeds[-1])
    first_result = perf_counter() - began

    times: list[float] = []
    spent = 0.0
    while len(times) < FEWEST_CALLS or (spent < seconds and len(times) < MOST_CALLS):
        feed = feeds[len(times) % len(feeds)]
        began = perf_counter()
        run(feed)
        times.append(perf_counter() - began)
        spent += times[-1]

    memory = peak_resident_bytes() - idle_bytes
    outputs = [np.array(output) for feed in feeds for output in run(feed)]
    return Trial(statistics.median(times), first_result, memory, outputs)


def relative_error(outputs: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """The largest norm of an output's error, over the norm of the output."""
    worst = 0.0
    for ours, theirs in zip(outputs, expected, strict=True):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            raise ValueError(
                f"expected {theirs.dtype}{[*theirs.shape]}, got {ours.dtype}{[*ours.shape]}"
            )
        exact = theirs.astype(np.float64)
        error = float(np.linalg.norm(ours - exact)) / max(float(np.linalg.norm(exact)), 1e-30)
        if not np.isfinite(error):
            raise ValueError("an output is not finite")
        worst = max(worst, error)
    return worst
