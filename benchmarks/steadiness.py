"""Print how Tercel holds up under new lengths, many shapes, denormals and other models."""

import argparse
import importlib
import itertools
import random
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter, process_time, sleep

import numpy as np
import onnx
import onnx.parser

import tercel
from benchmarks.engines import ENGINES, Run, Setup
from benchmarks.process import in_new_process, resident_bytes
from benchmarks.workload import Arrays, Workload

SMALL_NETWORK = """
<ir_version: 8, opset_import: ["" : 17]>
small (float[1, 3, height, width] image) => (float[1, 32768] scores) {
  stem = Conv <pads = [1, 1, 1, 1]> (image, stem_weights, bias)
  active = Relu (stem)
  body = Conv <pads = [1, 1, 1, 1]> (active, body_weights, bias)
  features = ReduceMean <axes = [2, 3], keepdims = 0> (body)
  scores = MatMul (features, head_weights)
}
"""
WEIGHT_SHAPES = {
    "stem_weights": (64, 3, 3, 3),
    "body_weights": (64, 64, 3, 3),
    "head_weights": (64, 32768),
}


def write_small_network(path: Path, weight_scale: float) -> Path:
    """The bias keeps the activations normal, however small the weights are."""
    generator = np.random.default_rng(0)
    weights = {name: generator.normal(0, weight_scale, s) for name, s in WEIGHT_SHAPES.items()}
    weights["bias"] = generator.uniform(0.5, 1, 64)
    model = onnx.parser.parse_model(SMALL_NETWORK)
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    onnx.save(model, path)
    return path


def image(height: int, width: int) -> Arrays:
    return {"image": np.full((1, 3, height, width), 0.7, np.float32)}


def timed(run: Callable[[Arrays], Arrays], inputs: Arrays) -> tuple[float, Arrays]:
    began = perf_counter()
    outputs = run(inputs)
    return perf_counter() - began, outputs


def quotient(times: list[float], baseline: list[float]) -> str:
    """The mean shows a cost that only some calls pay, which the median hides."""
    ours, theirs = statistics.median(times), statistics.median(baseline)
    return (
        f"{ours / theirs:.2f}x ({1e3 * ours:.3f} ms over {1e3 * theirs:.3f} ms; "
        f"{statistics.mean(times) / statistics.mean(baseline):.2f}x by the means)"
    )


def cache_of(model: tercel.Model) -> dict[str, str]:
    """Each output after the first is the next value of the input in the same place."""
    pairs = zip(model.outputs[1:], model.inputs[1:], strict=True)
    return {present.name: past.name for present, past in pairs}


def new_lengths(decoder: Workload, threads: int, steps: int) -> str:
    model = tercel.load(decoder.model)
    session, cache, inputs = model.prepare(threads=threads), cache_of(model), decoder.inputs()
    outputs = session.run(inputs)
    unseen: list[float] = []
    seen: list[float] = []
    for _ in range(steps):
        inputs |= {past: outputs[present] for present, past in cache.items()}
        for times in (unseen, seen):
            seconds, outputs = timed(session.run, inputs)
            times.append(seconds)
    return f"Decode step at a length never seen, over one seen: {quotient(unseen, seen)}"


def new_lengths_with_state(decoder: Workload, threads: int, steps: int) -> str:
    """A clone shares the plans, so when it follows a step behind it meets only lengths seen."""
    model = tercel.load(decoder.model)
    cache, inputs = cache_of(model), decoder.inputs()
    leader = model.prepare(threads=threads, state=cache)
    leader.run(inputs)
    follower = leader.clone()
    token = {name: x for name, x in inputs.items() if name not in cache.values()}
    unseen, seen = [], []
    for _ in range(steps):
        unseen.append(timed(leader.run, token)[0])
        seen.append(timed(follower.run, token)[0])
    return f"The same, with the cache kept as state: {quotient(unseen, seen)}"


def many_shapes(network: Path, threads: int, count: int) -> str:
    sides = range(4, 5 + int(count**0.5))
    shapes = random.Random(0).sample(list(itertools.product(sides, sides)), count)
    marks = {1, count // 8, count // 4, count // 2, count}
    idle = resident_bytes()

    def megabytes() -> str:
        return f"{(resident_bytes() - idle) / 1e6:.1f}"

    session = tercel.load(network).prepare(threads=threads)
    readings = []
    for done, shape in enumerate(shapes, 1):
        session.run(image(*shape))
        if done in marks:
            readings.append(f"{megabytes()} after {done:,}")
    del session
    return f"Resident MB by shapes seen: {', '.join(readings)}; {megabytes()} without the session"


def denormal_weights(normal: Path, denormal: Path, threads: int, steps: int) -> str:
    sessions = [tercel.load(path).prepare(threads=threads) for path in (denormal, normal)]
    inputs = image(56, 56)
    times: list[list[float]] = [[], []]
    for _ in range(3):
        for session, its_times in zip(sessions, times, strict=True):
            session.run(inputs)  # makes the plan, and wakes this session's threads
            its_times.extend(timed(session.run, inputs)[0] for _ in range(steps))
    mode = "kept" if np.finfo(np.float32).smallest_subnormal * np.float32(2) > 0 else "CHANGED"
    return f"Denormal weights over normal: {quotient(*times)}; caller's floating-point mode {mode}"


def three_models(key: str, networks: list[Path], threads: int, steps: int) -> str:
    """Each session is allowed all the threads, as it is by default.

    Models that run at once also share the caches. So do sessions of one thread each, which have no
    workers to fight over the cores.
    """
    engine, inputs = ENGINES[key], image(56, 56)
    package, shapes = importlib.import_module(engine.package), {"image": inputs["image"].shape}
    runs, narrow_runs = (
        [engine.load(package, Setup(n, shapes, ["scores"], count, "native")) for n in networks]
        for count in (threads, 1)
    )

    def repeat(run: Run) -> None:
        for _ in range(steps):
            run(inputs)

    in_turn: list[float] = []
    at_once: list[float] = []
    narrow: list[float] = []
    with ThreadPoolExecutor(len(runs)) as callers:
        ways = (
            (narrow, callers.map, narrow_runs),
            (in_turn, map, runs),
            (at_once, callers.map, runs),
        )
        for _ in range(5):
            for times, each, sessions in ways:
                began = perf_counter()
                list(each(repeat, sessions))
                times.append((perf_counter() - began) / steps)
    idle = []
    for _ in range(2):
        began = process_time()
        sleep(1)
        idle.append(1e3 * (process_time() - began))
    return (
        f"{engine.title}, three models at once over in turn: {quotient(at_once, in_turn)}\n"
        f"{engine.title}, at once over the same with a thread each: {quotient(at_once, narrow)}\n"
        f"{engine.title}, processor time in the first idle second: {idle[0]:.1f} ms; "
        f"in the next: {idle[1]:.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.steadiness", description=__doc__)
    add = parser.add_argument
    add("decoder", type=Path, help="a workload from a token and a cache to logits and a cache")
    add("--threads", type=int, default=2)
    add("--steps", type=int, default=200, help="timed calls for each figure")
    add("--shapes", type=int, default=8000, help="different input shapes")
    arguments = parser.parse_args()
    threads, steps = arguments.threads, arguments.steps

    for decode in (new_lengths, new_lengths_with_state):
        print(in_new_process(decode, Workload(arguments.decoder), threads, steps), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        normal = write_small_network(Path(scratch, "normal.onnx"), 0.05)
        denormal = write_small_network(Path(scratch, "denormal.onnx"), 1e-39)
        print(in_new_process(many_shapes, normal, threads, arguments.shapes), flush=True)
        print(in_new_process(denormal_weights, normal, denormal, threads, steps), flush=True)
        three = [write_small_network(Path(scratch, f"{n}.onnx"), 0.05 * n) for n in (1, 2, 3)]
        for key in ("tercel", "onnxruntime"):
            print(in_new_process(three_models, key, three, threads, steps), flush=True)


if __name__ == "__main__":
    main()
