"""One workload in a process of its own. Many get ready at once, and then each is timed alone."""

import logging
import os
import statistics
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.cuda import workloads
from benchmarks.cuda.engines import Engine, load_pytorch, load_tercel

LOADERS: dict[str, Callable[..., Engine]] = {
    "eager": load_pytorch,
    "tercel": load_tercel,
    "generated": partial(load_tercel, libraries=False),
    "compiled": partial(load_pytorch, compiles=True),
}


@dataclass(frozen=True)
class Trial:
    name: str
    script: Path | None
    device: str
    precision: str
    engines: list[str]
    seconds: float


@dataclass
class Outcome:
    """Each is by engine."""

    milliseconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    profiles: dict[str, object] = field(default_factory=dict)


def relative_error(outputs: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """That of the worst output, by norms. It is infinite for a NaN or a wrong shape."""
    if [x.shape for x in outputs] != [x.shape for x in expected]:
        return np.inf
    errors = [
        np.linalg.norm(x.astype(float) - y) / (np.linalg.norm(y.astype(float)) or 1)
        for x, y in zip(outputs, expected, strict=True)
    ]
    return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))


def median_milliseconds(engine: Engine, feeds: list[Any], seconds: float) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        feed = feeds[len(times) % len(feeds)]
        began = time.perf_counter()
        engine.run(feed)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def conduct(trial: Trial, folder: Path, await_turn: Callable[[], None]) -> Outcome:
    exported = workloads.export(workloads.makers(trial.script)[trial.name], folder)
    torch.set_grad_enabled(False)
    feeds = exported.files.feeds()
    on_cpu = load_pytorch(exported, "cpu", "native")
    expected = [x for feed in feeds for x in on_cpu.fetch(on_cpu.run(on_cpu.place(feed)))]

    outcome = Outcome()
    ready = {}
    for name in trial.engines:
        try:
            engine = LOADERS[name](exported, trial.device, trial.precision)
            placed = [engine.place(feed) for feed in feeds]
            for feed in 3 * placed:  # enough for either to compile, warm up and capture
                engine.run(feed)
            ready[name] = engine, placed
        except Exception:
            outcome.failures[name] = traceback.format_exc()

    await_turn()
    for name, (engine, placed) in ready.items():
        outcome.milliseconds[name] = median_milliseconds(engine, placed, trial.seconds)
        outputs = [x for feed in placed for x in engine.fetch(engine.run(feed))]
        outcome.errors[name] = relative_error(outputs, expected)
        outcome.profiles[name] = engine.profile()
    return outcome


def serve(trial: Trial, pipe: Connection) -> None:
    """Sends None when it is ready, waits for its turn, and sends the outcome."""
    os.setpgid(0, 0)  # so that PyTorch's compilers can be ended with it
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)

    def await_turn() -> None:
        pipe.send(None)
        pipe.recv()

    with tempfile.TemporaryDirectory() as folder:
        try:
            outcome = conduct(trial, Path(folder), await_turn)
        except Exception:
            outcome = Outcome(failures={"trial": traceback.format_exc()})
    pipe.send(outcome)
