"""Measure the engines side by side, and write the results as JSON.

Exits with 1 if Tercel fails on a workload, or gives a wrong result.
"""

import argparse
import importlib
import json
import re
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.command_line import add_turns, new_parser
from benchmarks.engines import ENGINES, REFERENCE, Setup, convert_for_mnn
from benchmarks.floor import floor_of, measure_ceilings, product_flops
from benchmarks.process import in_new_process
from benchmarks.results import PEERS, Ceilings, Comparison, Measurement, Results, is_right, ratio
from benchmarks.traits import traits_of
from benchmarks.trial import relative_error, run_trial
from benchmarks.workload import Workload


def parse_arguments() -> argparse.Namespace:
    parser = new_parser()
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="workloads, or folders of workloads")
    add("--output", type=Path, default=Path("results.json"))
    add("--ceilings", type=Path, default=Path("build/bin/tercel-ceilings"), metavar="PROGRAM")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--precision", choices=["native", "bf16"], default="native")
    add_turns(parser, seconds=1.0)
    arguments = parser.parse_args()
    arguments.workloads = []
    for folder in arguments.folders:
        if not (models := sorted(folder.glob("**/model.onnx"))):
            parser.error(f"there is no model.onnx under {folder}")
        arguments.workloads += [Workload(model.parent) for model in models]
    return arguments


def take_turns(
    setups: dict[str, Setup], reference: Setup, workload: Workload, rounds: int, seconds: float
) -> tuple[dict[str, Measurement], dict[str, str]]:
    """Alternates between the engines, so that a slow spell of the machine falls on all alike."""
    expected = in_new_process(run_trial, REFERENCE, reference, workload, 0).outputs
    turns: dict[str, list[Measurement]] = {engine: [] for engine in setups}
    failures = {}
    for _ in range(rounds):
        for engine in list(turns):
            try:
                trial = in_new_process(
                    run_trial, ENGINES[engine], setups[engine], workload, seconds
                )
                error = relative_error(trial.outputs, expected)
            except Exception as failure:  # each engine has exceptions of its own
                failures[engine] = str(failure).strip()
                del turns[engine]
                continue
            turns[engine].append(
                Measurement(
                    latency=trial.latency,
                    first_result=trial.first_result,
                    memory=trial.memory,
                    error=error,
                )
            )
    return {engine: summarize(each) for engine, each in turns.items()}, failures


def summarize(turns: list[Measurement]) -> Measurement:
    return Measurement(
        latency=statistics.median(turn["latency"] for turn in turns),
        first_result=statistics.median(turn["first_result"] for turn in turns),
        memory=statistics.median(turn["memory"] for turn in turns),
        error=max(turn["error"] for turn in turns),
    )


def error_limit(in_f32: bool, engines: dict[str, Measurement]) -> float:
    """In narrow types the error depends on the model, so the peers show how much to expect."""
    if in_f32:
        return 1e-4
    errors = [engines[peer]["error"] for peer in PEERS if peer in engines]
    plausible = [error for error in errors if error < 0.2]
    return max(1e-2, 1.5 * max(plausible, default=0))


def compare(workload: Workload, ceilings: Ceilings, arguments: argparse.Namespace) -> Comparison:
    traits = traits_of(workload.model)
    shapes = {name: x.shape for name, x in workload.inputs().items()}
    setup = Setup(workload.model, shapes, traits.outputs, arguments.threads, arguments.precision)
    in_f32 = traits.precision == "f32" and arguments.precision == "native"

    with tempfile.TemporaryDirectory() as scratch:
        setups = dict.fromkeys(arguments.engines, setup)
        if setups.pop("mnn", None) and in_f32 and traits.convolutional:
            setups["mnn"] = replace(setup, model=Path(scratch, "model.mnn"))
            in_new_process(convert_for_mnn, workload.model, setups["mnn"].model)
        engines, failures = take_turns(setups, setup, workload, arguments.rounds, arguments.seconds)

    floor = None
    if "tercel" in engines:
        flops = in_new_process(product_flops, workload)
        floor = floor_of(flops, traits, arguments.precision, ceilings)
    return Comparison(
        name=workload.folder.resolve().name,
        engines=engines,
        failures=failures,
        error_limit=error_limit(in_f32, engines),
        floor=floor,
    )


def progress_line(comparison: Comparison) -> str:
    parts = [f"{comparison['name']:20}"]
    for engine, measurement in comparison["engines"].items():
        verdict = "" if is_right(comparison, engine) else f" (wrong by {measurement['error']:.1e})"
        parts.append(f"{engine} {1e3 * measurement['latency']:8.3f} ms{verdict}")
    if speedup := ratio(comparison, "latency"):
        parts.append(f"{speedup:.2f}x")
    parts += [f"{engine} failed: {reason}" for engine, reason in comparison["failures"].items()]
    return "  ".join(parts)


def version_of(engine: str) -> str:
    package = importlib.import_module(ENGINES[engine].package)
    version: str = package.version() if engine == "mnn" else package.__version__
    return version.partition("-")[0]


def processor_name() -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return match[1] if match else "an unnamed processor"


def main() -> int:
    arguments = parse_arguments()
    results = Results(
        processor=processor_name(),
        threads=arguments.threads,
        precision=arguments.precision,
        versions={engine: in_new_process(version_of, engine) for engine in arguments.engines},
        ceilings=measure_ceilings(arguments.ceilings, arguments.threads),
        workloads=[],
    )
    for workload in arguments.workloads:
        comparison = compare(workload, results["ceilings"], arguments)
        print(progress_line(comparison), flush=True)
        results["workloads"].append(comparison)
        arguments.output.write_text(json.dumps(results, indent=1) + "\n")  # survives an interrupt
    passed = all(is_right(comparison, "tercel") for comparison in results["workloads"])
    return 0 if passed or "tercel" not in arguments.engines else 1


if __name__ == "__main__":
    sys.exit(main())
