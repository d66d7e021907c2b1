"""What the benchmarks' commands have in common."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path


def new_parser() -> argparse.ArgumentParser:
    """For the module that runs as `python -m`, and with its docstring."""
    main = sys.modules["__main__"]
    name = main.__spec__.name.removesuffix(".__main__") if main.__spec__ else None
    return argparse.ArgumentParser(prog=name and f"python -m {name}", description=main.__doc__)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"it must be at least 1, not {text}")
    return int(text)


def add_turns(parser: argparse.ArgumentParser, seconds: float) -> None:
    """The options of a benchmark in which engines take turns."""
    parser.add_argument("--threads", type=count, default=2)
    parser.add_argument("--rounds", type=count, default=3, help="turns that each engine takes")
    parser.add_argument("--seconds", type=float, default=seconds, help="of timed calls in a turn")


def publish(lines: Iterable[str], output: Path | None) -> None:
    """Prints each line as it comes, and writes them all to `output` at the end."""
    printed = []
    for line in lines:
        print(line, flush=True)
        printed.append(f"{line}\n")
    if output:
        output.write_text("".join(printed))
