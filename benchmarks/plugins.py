"""What a plug-in backend adds to its engine, from C++ and from Python, as a table in Markdown.

The engine and the plug-in take turns in one process. What is added is the median over the pairs of
turns, so a machine whose speed drifts does not show as a difference.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import tercel
from benchmarks.command_line import count, new_parser
from benchmarks.engines import openvino_threads
from benchmarks.workload import Arrays, Workload

BACKENDS = ["onnxruntime", "openvino"]
TINY = Path(__file__).parents[1] / "examples" / "plugin"
MODELS = ["tiny", "small_mlp", "lstm", "minilm_1x16", "mobilenet_v2", "resnet18"]
# Two sessions of one engine can differ by several percent, by where their weights happen to lie.
SESSIONS = 3
SETTLING_SECONDS, MEASURED_SECONDS = 0.08, 0.05

Run = Callable[[], object]
Turns = list[tuple[float, float]]


def from_cpp(model: Path, inputs: Arrays, backend: str, arguments: argparse.Namespace) -> Turns:
    shapes = [",".join(map(str, inputs[info.name].shape)) for info in tercel.load(model).inputs]
    command = [arguments.program, backend, model, str(arguments.threads), str(arguments.seconds)]
    environment = os.environ | {"VIRTUAL_ENV": sys.prefix}
    lines = subprocess.check_output([*command, *shapes], text=True, env=environment).splitlines()
    return [(float(engine), float(plugin)) for engine, plugin in map(str.split, lines)]


def on_own_package(model: Path, inputs: Arrays, backend: str, threads: int) -> Run:
    """With the plug-in's settings. It copies no input, and the caller owns the outputs."""
    package = importlib.import_module(backend)
    if backend == "onnxruntime":
        options = package.SessionOptions()
        options.intra_op_num_threads = threads
        session = package.InferenceSession(model, options, ["CPUExecutionProvider"])
        return partial(session.run, [output.name for output in session.get_outputs()], inputs)
    properties = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "EXECUTION_MODE_HINT": "ACCURACY",
        "ENABLE_CPU_PINNING": "NO",
        **openvino_threads(threads),
    }
    request = package.Core().compile_model(model, "CPU", properties).create_infer_request()
    return partial(request.infer, inputs, share_inputs=True)


def times_within(seconds: float, run: Run) -> list[float]:
    stamps = [time.perf_counter()]
    while stamps[-1] - stamps[0] < seconds:
        run()
        stamps.append(time.perf_counter())
    return list(np.diff(stamps))


def take_turn(run: Run) -> float:
    times_within(SETTLING_SECONDS, run)
    return statistics.median(times_within(MEASURED_SECONDS, run))


def from_python(model: Path, inputs: Arrays, backend: str, arguments: argparse.Namespace) -> Turns:
    session = tercel.load(model).prepare(backend=backend, threads=arguments.threads)
    direct = on_own_package(model, inputs, backend, arguments.threads)
    turns, end = [], time.perf_counter() + arguments.seconds
    while time.perf_counter() < end:
        turns.append((take_turn(direct), take_turn(partial(session.run, inputs))))
    return turns


def cells_of(turns: Turns) -> str:
    engine = statistics.median(engine for engine, _ in turns)
    added = statistics.median(plugin - engine for engine, plugin in turns)
    return f"{engine * 1e6:.2f} | {added * 1e6:+.2f} | {added / engine:+.1%}"


def main() -> None:
    parser = new_parser()
    parser.add_argument("workloads", type=Path)
    parser.add_argument("--program", required=True, help="the path of tercel-plugin-overhead")
    parser.add_argument("--threads", type=count, default=2)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each pair of sessions")
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

    print("| Model | Engine | Its C API, µs | Added, µs | | Its Python package, µs | Added, µs | |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.models:
        workload = Workload(TINY if name == "tiny" else arguments.workloads / name)
        inputs = {"x": np.load(TINY / "x.npy")} if name == "tiny" else workload.inputs()
        for backend in BACKENDS:
            case = (workload.model, inputs, backend, arguments)
            cells = [
                cells_of([turn for _ in range(SESSIONS) for turn in measure(*case)])
                for measure in (from_cpp, from_python)
            ]
            print(f"| {name} | {backend} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
