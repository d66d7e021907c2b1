"""Load Tercel's server, and ONNX Runtime behind KServe's, and print Markdown tables."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks.command_line import new_parser, publish
from benchmarks.serving.models import SUBJECTS
from benchmarks.serving.protocols import PROTOCOLS, Protocol
from benchmarks.serving.servers import Server, peer_command, running, tercel_command
from benchmarks.workload import Arrays

DIFFERENT_REQUESTS = 61  # a prime, so that no client keeps to a few of them
TOLERANCES = {"native": 1e-4, "bf16": 0.05}


@dataclass(frozen=True)
class Setup:
    is_tercel: bool
    batch: int
    label: str
    commands: list[list[object]]  # the clients are spread evenly over several


@dataclass(frozen=True)
class Result:
    setup: Setup
    per_second: float
    p50: float
    p99: float
    client_cores: float


@dataclass(frozen=True)
class Trial:
    model: Path
    requests: list[Arrays]
    expected: list[np.ndarray]


def parse_arguments() -> argparse.Namespace:
    parser = new_parser()
    add = parser.add_argument
    add("--programs", type=Path, default=Path("build/bin"), help="with tercel and tercel-load")
    add("--models", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    add("--clients", type=int, default=32)
    add("--batches", type=int, nargs="+", default=[8, 16], help="largest ones to try, besides 1")
    add("--precision", choices=TOLERANCES, default="native", help="Tercel's alone")
    add("--rounds", type=int, default=3, help="turns that each server takes")
    add("--seconds", type=float, default=1.0, help="of each turn")
    add("--warm-up", type=float, default=0.3, help="seconds before each")
    add("--output", type=Path, help="a file that also gets the tables")
    return parser.parse_args()


def setups(model: Path, arguments: argparse.Namespace) -> Iterator[Setup]:
    """KServe gets the cores as threads, and as processes that are balanced at no cost."""
    cores = len(os.sched_getaffinity(0))
    for batch in (1, *arguments.batches):
        flags = "--max-batch", batch, "--precision", arguments.precision
        label = f"Tercel, {arguments.precision}".removesuffix(", native")
        yield Setup(True, batch, label, [tercel_command(arguments.programs, model, *flags)])
        for processes, threads in {1: cores, cores: 1}.items():
            command = peer_command(model, "--threads", threads, "--batch", batch)
            yield Setup(False, batch, f"KServe, {processes} x {threads}", [command] * processes)


def prepare(name: str, folder: Path) -> Trial:
    model = Path(shutil.copy(SUBJECTS[name].find(), folder / f"{name}.onnx"))
    random = np.random.default_rng(0)
    requests = [SUBJECTS[name].make_inputs(random) for _ in range(DIFFERENT_REQUESTS)]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return Trial(model, requests, [session.run(None, inputs)[0] for inputs in requests])


def measure(
    trial: Trial, protocol: Protocol, servers: Sequence[Server], arguments: argparse.Namespace
) -> dict[str, float]:
    """Raises unless every request was answered, and rightly."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i, inputs in enumerate(trial.requests):
            (folder / f"{i}.request").write_bytes(protocol.encode(trial.model.stem, inputs))
        command = [arguments.programs / "tercel-load", protocol.transport, folder]
        command += [arguments.clients, arguments.warm_up, arguments.seconds]
        command += [server.ports[protocol.transport] for server in servers]
        figures: dict[str, float] = json.loads(subprocess.check_output(list(map(str, command))))
        for answer in folder.glob("*.answer"):
            expected = trial.expected[int(answer.name.split(".")[0])]
            actual = protocol.decode(answer.read_bytes())
            tolerance = TOLERANCES[arguments.precision]
            np.testing.assert_allclose(actual, expected, atol=tolerance, strict=True)
    return figures


def median_turn(turns: list[Result]) -> Result:
    return sorted(turns, key=lambda result: result.per_second)[len(turns) // 2]


def compare(name: str, arguments: argparse.Namespace) -> dict[str, list[Result]]:
    """The servers take turns, so that a slow spell of the machine falls on them all."""
    results = {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        trial = prepare(name, Path(folder))
        started = [
            (setup, [stack.enter_context(running(command)) for command in setup.commands])
            for setup in setups(trial.model, arguments)
        ]
        for protocol in PROTOCOLS:
            rounds = [
                [
                    Result(setup, **measure(trial, protocol, servers, arguments))
                    for setup, servers in started
                ]
                for _ in range(arguments.rounds)
            ]
            results[protocol.name] = [
                median_turn(list(turns)) for turns in zip(*rounds, strict=True)
            ]
    return results


def fastest(results: list[Result], *, is_tercel: bool) -> Result:
    side = [result for result in results if result.setup.is_tercel == is_tercel]
    return max(side, key=lambda result: result.per_second)


def tables(name: str, results: dict[str, list[Result]]) -> Iterator[str]:
    yield f"\n### {SUBJECTS[name].title}\n"
    yield "| Protocol | Server | Largest batch | Requests/s | p50, ms | p99, ms | Clients' cores |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    for protocol, rows in results.items():
        for row in rows:
            yield (
                f"| {protocol} | {row.setup.label} | {row.setup.batch} "
                f"| {row.per_second:,.0f} | {1e3 * row.p50:.2f} | {1e3 * row.p99:.2f} "
                f"| {row.client_cores:.2f} |"
            )
    yield "\n| Tercel over KServe | Neither batching | Tercel batching | The best of each |"
    yield "|---|--:|--:|--:|"
    for protocol, rows in results.items():
        unbatched = [row for row in rows if row.setup.batch == 1]
        cells = []
        for our_rows, their_rows in (unbatched, unbatched), (rows, unbatched), (rows, rows):
            ours, theirs = fastest(our_rows, is_tercel=True), fastest(their_rows, is_tercel=False)
            rate, tail = ours.per_second / theirs.per_second, ours.p99 / theirs.p99
            cells.append(f"{rate:.2f}x, with {tail:.2f}x the p99")
        yield f"| {protocol} | {' | '.join(cells)} |"


def main() -> None:
    arguments = parse_arguments()
    onnxruntime.disable_telemetry_events()
    lines = [f"{arguments.clients} clients. KServe, P x T, is P processes of T threads each."]
    for name in arguments.models:
        lines += tables(name, compare(name, arguments))
    publish(lines, arguments.output)


if __name__ == "__main__":
    main()
