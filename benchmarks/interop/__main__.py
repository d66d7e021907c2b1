"""Time each scenario from end to end on Tercel and on ONNX Runtime, and print a Markdown table."""

import argparse
import re
import statistics
from dataclasses import astuple
from itertools import chain
from pathlib import Path

from benchmarks.command_line import add_turns, new_parser, publish
from benchmarks.interop.scenario import Scenario, all_scenarios
from benchmarks.interop.trial import Times, ensure_files, times_of
from benchmarks.process import in_new_process
from benchmarks.report import three_digits

HEADING = """\
Times are in ms, for one pass over a scenario's inputs. The first pass meets each size for the first
time, and includes loading the models. A ratio is ONNX Runtime's time over Tercel's.

| Scenario | First: Tercel | ONNX Runtime | Ratio | Later: Tercel | ONNX Runtime | Ratio |
|---|--:|--:|--:|--:|--:|--:|"""


def parse_arguments() -> argparse.Namespace:
    parser = new_parser()
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression for the scenarios' names")
    add_turns(parser, seconds=1.0)
    add("--output", type=Path, help="a file that also gets the table")
    arguments = parser.parse_args()
    arguments.scenarios = [s for s in all_scenarios() if re.search(arguments.pattern, s.name)]
    if not arguments.scenarios:
        parser.error(f"no scenario's name matches {arguments.pattern}")
    return arguments


def median(turns: list[Times]) -> Times:
    return Times(*map(statistics.median, zip(*map(astuple, turns), strict=True)))


def row(scenario: Scenario, arguments: argparse.Namespace) -> str:
    ensure_files(scenario)
    turns: dict[str, list[Times]] = {"tercel": [], "onnxruntime": []}
    # The engines alternate, so that a slow spell of the machine falls on both alike.
    for _ in range(arguments.rounds):
        for engine, times in turns.items():
            times.append(
                in_new_process(times_of, scenario, engine, arguments.threads, arguments.seconds)
            )
    ours, theirs = map(median, turns.values())
    cells = [scenario.name]
    for one, other in [
        (ours.load + ours.first_pass, theirs.load + theirs.first_pass),
        (ours.later_pass, theirs.later_pass),
    ]:
        cells += [three_digits(1e3 * one), three_digits(1e3 * other), f"{other / one:.2f}x"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    arguments = parse_arguments()
    rows = (row(scenario, arguments) for scenario in arguments.scenarios)
    publish(chain([HEADING], rows), arguments.output)


if __name__ == "__main__":
    main()
