"""Times each workload on each engine, in a process of its own, and prints tables in Markdown."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.command_line import count, new_parser, publish
from benchmarks.process import in_new_process
from benchmarks.tensors.trial import BASELINE, ENGINES, Trial, run_trial, workloads
from benchmarks.tensors.workload import Workload
from benchmarks.trial import relative_error

Row = dict[str, Trial]


def check(workload: Workload, engine: str, row: Row) -> None:
    found, expected = row[engine].results, row[BASELINE].results
    if engine.startswith("C++"):
        size = np.sqrt(np.mean(np.square(expected[0])))
        error = float(abs(found[0] - expected[0].flat[0]) / size)
    else:
        error = relative_error(found, expected)
    if not error <= workload.tolerance:
        raise SystemExit(f"error: on {workload.name}, {engine} is {error:.2g} from {BASELINE}")


def time_cell(row: Row, engine: str) -> str:
    seconds = row[engine].seconds
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    ratio = "" if engine == BASELINE else f" ({row[BASELINE].seconds / seconds:.2f}x)"
    return f"{seconds * scale:.3g} {unit}{ratio}"


def memory_cell(row: Row, engine: str) -> str:
    return f"{row[engine].memory / 2**20:.0f} MiB"


def table(rows: dict[str, Row], engines: list[str], cell: Callable[[Row, str], str]) -> str:
    lines = [["Workload", *engines], ["---"] + ["--:"] * len(engines)]
    for title, row in rows.items():
        lines.append([title, *(cell(row, engine) if engine in row else "" for engine in engines)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    known = workloads()
    parser = new_parser()
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(known))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--threads", type=count, default=2)
    parser.add_argument("--seconds", type=float, default=2, help="how long to time each")
    parser.add_argument("--program", type=Path, default=Path("build/bin/tercel-tensors"))
    parser.add_argument("--output", type=Path, help="also write the tables to this file")
    flags = parser.parse_args()
    if unknown := set(flags.names) - set(known):
        parser.error(f"there is no workload {', '.join(unknown)}")

    engines = [engine for engine in ENGINES if engine == BASELINE or engine in flags.engines]
    rows: dict[str, Row] = {}
    for workload in (known[name] for name in flags.names or known):
        row = rows[f"`{workload.name}`: {workload.description}"] = {}
        for engine in engines:
            if workload.compiles or "compile" not in engine:
                row[engine] = in_new_process(
                    run_trial, workload.name, engine, flags.threads, flags.seconds, flags.program
                )
                check(workload, engine, row)

    text = (
        f"The median time on {flags.threads} threads, and how many times as fast as {BASELINE}:\n\n"
        f"{table(rows, engines, time_cell)}\n\n"
        "Peak memory, beyond the imports in Python and of the whole process in C++:\n\n"
        f"{table(rows, engines, memory_cell)}"
    )
    publish([text], flags.output)


if __name__ == "__main__":
    main()
