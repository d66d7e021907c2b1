"""Time each format on Tercel and on its own runtime, and print Markdown tables."""

import argparse
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import groupby
from pathlib import Path

from benchmarks.command_line import add_turns, new_parser, publish
from benchmarks.formats.trial import Key, ensure_files, latencies_in_turn, latency_of, samples
from benchmarks.process import in_new_process, new_process
from benchmarks.report import three_digits

SETTLING_SECONDS = 0.05  # for the other engine's threads to stop spinning


def parse_arguments() -> argparse.Namespace:
    parser = new_parser()
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression for FORMAT-SAMPLE")
    add_turns(parser, seconds=0.25)
    add("--output", type=Path, help="a file that also gets the tables")
    arguments = parser.parse_args()
    arguments.keys = [key for key in samples() if re.search(arguments.pattern, "-".join(key))]
    if not arguments.keys:
        parser.error(f"no sample's name matches {arguments.pattern}")
    return arguments


def latencies(
    key: Key, tercel: Executor, framework: Executor, arguments: argparse.Namespace
) -> list[float]:
    """Tercel's and the runtime's. They alternate, so that a slow spell falls on both alike."""

    def turn(process: Executor) -> float:
        time.sleep(SETTLING_SECONDS)
        setup = key, process is tercel, arguments.threads, arguments.seconds
        return process.submit(latency_of, *setup).result()

    framework.submit(ensure_files, key).result()
    turns = [(turn(tercel), turn(framework)) for _ in range(arguments.rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def tables(arguments: argparse.Namespace) -> Iterator[str]:
    known = samples()
    networks: dict[str, list[Key]] = defaultdict(list)
    yield "Times are in ms. A ratio is the other runtime's time over Tercel's."
    for name, group in groupby(arguments.keys, lambda key: key[0]):
        keys, ratios = list(group), []
        yield f"\n| {name} | Tercel | {known[keys[0]][0].runtime} | Ratio |\n|---|--:|--:|--:|"
        with new_process() as tercel, new_process() as framework:
            for key in keys:
                ours, theirs = latencies(key, tercel, framework, arguments)
                ratios.append(theirs / ours)
                if network := known[key][1].network:
                    networks[network].append(key)
                times = " | ".join(three_digits(1e3 * t) for t in (ours, theirs))
                yield f"| {key[1]} | {times} | {ratios[-1]:.2f}x |"
        yield f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f}x |"

    yield "\n| One network | From | Tercel | Over the fastest |\n|---|---|--:|--:|"
    for network, sources in networks.items():
        duration = arguments.rounds * arguments.seconds
        medians = in_new_process(latencies_in_turn, sources, arguments.threads, duration)
        for (source, _), seconds in zip(sources, medians, strict=True):
            excess = seconds / min(medians) - 1
            yield f"| {network} | {source} | {three_digits(1e3 * seconds)} | {excess:.0%} |"


def main() -> None:
    arguments = parse_arguments()
    publish(tables(arguments), arguments.output)


if __name__ == "__main__":
    main()
