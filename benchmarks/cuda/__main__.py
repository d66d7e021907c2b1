"""Check a GPU against the reference, and then time it beside PyTorch. Exits 1 if anything fails."""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import torch

import tercel
from benchmarks.cuda import checks, timing, workloads
from benchmarks.cuda.trial import LOADERS, Trial


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    add = parser.add_argument
    add("--device", default="cuda", help="on any other, PyTorch runs on the CPU")
    add("--output", type=Path, default=Path("results"), help="a folder for the logs and figures")
    add("--minutes", type=float, default=9, help="it ends by then, and says what it had to leave")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="processes at once")
    add("--tests", default="*OnCuda*", help="a filter of GoogleTest")
    add("--graphs", type=int, default=400, help="how many random ones")
    add("--cases", type=Path, help="a folder of NAME/{model.onnx,inputs.npz,expected.npz}")
    add("--workloads", type=Path, help="a script with WORKLOADS, in place of the benchmark's own")
    add("--only", nargs="*", metavar="NAME", help="some of the workloads, or none")
    precisions = ["native", "tf32", "fp16", "bf16"]
    add("--precisions", nargs="+", choices=precisions, default=["native", "bf16"])
    add("--engines", nargs="+", choices=LOADERS, default=list(LOADERS))
    add("--seconds", type=float, default=0.3, help="of timing, for each figure")
    return parser.parse_args()


def check(options: argparse.Namespace, deadline: float) -> tuple[int, list[str]]:
    """How many passed, and a line for each failure."""
    with tempfile.TemporaryDirectory() as name:
        logs = Path(name)
        running = checks.start_tests(
            options.device, options.jobs, options.graphs, options.tests, logs
        )
        if options.cases:
            running.append(checks.start_cases(options.device, options.cases, logs))
        failures = [line for one in running for line in one.failures(deadline)]
        lines = [line for one in running for line in one.lines()]
        (options.output / "checks.log").write_text("\n".join(lines))
        return sum(one.passes() for one in running), failures


def measure(options: argparse.Namespace, deadline: float) -> timing.Results:
    names = list(workloads.makers(options.workloads)) if options.only is None else options.only
    results: timing.Results = []
    for precision in options.precisions:
        setup = (options.workloads, options.device, precision, options.engines, options.seconds)
        trials = [Trial(name, *setup) for name in names]
        for first in range(0, len(trials), options.jobs):
            results += timing.run_together(trials[first : first + options.jobs], deadline)
            figures = [asdict(trial) | asdict(outcome) for trial, outcome in results]
            (options.output / "figures.json").write_text(json.dumps(figures, indent=1, default=str))
    return results


def main() -> int:
    options = parse()
    began = time.monotonic()
    options.output.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "2")  # the workloads share the cores
    try:
        tercel.tensor([0.0], device=options.device)
    except tercel.Error as error:
        sys.exit(str(error))
    devices = "; ".join(f"{one.name}: {one.description}" for one in tercel.devices())
    machine = f"On {options.device} ({devices}), beside PyTorch {torch.__version__}."
    print(machine)

    passed, failures = check(options, began + 60 * options.minutes / 3)
    verdict = (
        f"{passed} checks passed and {len(failures)} failed, in {time.monotonic() - began:.0f} s."
    )
    print(verdict, *failures, sep="\n")
    results = measure(options, began + 60 * options.minutes)
    failures += [line for result in results for line in timing.faults(*result)]

    table = timing.table(results, options.engines)
    ending = f"{len(failures)} failures in all, in {time.monotonic() - began:.0f} s."
    report = "\n\n".join([machine, *failures, verdict, table, ending])
    (options.output / "report.md").write_text(f"{report}\n")
    print(f"\n{report}")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
