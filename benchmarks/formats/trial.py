"""What an engine's process does with a sample.

A framework takes seconds to import, so one process serves all the samples of its format.
"""

import importlib
import statistics
import timeit
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.formats.sample import Format, Run, Sample, all_formats
from benchmarks.workload import Arrays, written_whole

WARM_UP_CALLS = 3  # TorchScript optimizes a module during its first two
FEWEST_CALLS = 5

# Samples hold closures, which cannot go to another process, so their names go.
Key = tuple[str, str]
Outputs = Arrays | list[np.ndarray]


def samples() -> dict[Key, tuple[Format, Sample]]:
    return {(f.name, sample.name): (f, sample) for f in all_formats() for sample in f.samples}


def ensure_files(key: Key) -> None:
    form, sample = samples()[key]
    if form.folder(sample).exists():
        return
    with written_whole(form.folder(sample)) as folder:
        for i, feed in enumerate(sample.export(folder / form.model(sample).name)):
            np.savez(folder / f"feed{i}.npz", allow_pickle=False, **feed)


def start_tercel(model: Path, threads: int) -> Run:
    run: Run = importlib.import_module("tercel").load(model).prepare(threads=threads).run
    return run


def results_of(key: Key, on_tercel: bool, threads: int) -> list[Outputs]:
    form, sample = samples()[key]
    start = start_tercel if on_tercel else form.start_reference or form.start
    return [
        {name: np.array(x) for name, x in outputs.items()}
        if isinstance(outputs, Mapping)
        else [np.array(x) for x in outputs]
        for outputs in map(start(form.model(sample), threads), form.feeds(sample))
    ]


@lru_cache(maxsize=1)
def warmed_up(key: Key, on_tercel: bool, threads: int) -> tuple[Run, Arrays]:
    form, sample = samples()[key]
    run = (start_tercel if on_tercel else form.start)(form.model(sample), threads)
    feed = form.feeds(sample)[0]
    for _ in range(WARM_UP_CALLS):
        run(feed)
    return run, feed


def latency_of(key: Key, on_tercel: bool, threads: int, seconds: float) -> float:
    run, feed = warmed_up(key, on_tercel, threads)
    times: list[float] = []
    end = perf_counter() + seconds
    while len(times) < FEWEST_CALLS or perf_counter() < end:
        began = perf_counter()
        run(feed)
        times.append(perf_counter() - began)
    return statistics.median(times)


def latencies_in_turn(keys: list[Key], threads: int, seconds_each: float) -> list[float]:
    """Tercel's. The samples take turns of a few calls, since a slow spell outweighs their gaps."""
    calls = [warmed_up(key, True, threads) for key in keys]
    times: list[list[float]] = [[] for _ in keys]
    end = perf_counter() + seconds_each * len(keys)
    while perf_counter() < end:
        for (run, feed), own in zip(calls, times, strict=True):
            run(feed)  # brings its weights back to the cache
            own.extend(timeit.repeat(partial(run, feed), number=1, repeat=FEWEST_CALLS))
    return [statistics.median(own) for own in times]
