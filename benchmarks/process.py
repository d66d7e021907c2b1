"""Measurements need a fresh process: warm caches, idle threads and freed memory all carry over."""

import multiprocessing
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def quieten() -> None:
    os.environ["CI"] = "true"  # or importing OpenVINO would send usage statistics
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # MNN has no quiet setting


def new_process() -> Executor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), quieten)


def in_new_process(
    function: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    with new_process() as process:
        return process.submit(function, *args, **kwargs).result()


def status_bytes(field: str, process: int | str = "self") -> int:
    status = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{process}/status").read_text()))
    return 1024 * int(status[field])


def resident_bytes() -> int:
    return status_bytes("VmRSS")


def peak_resident_bytes() -> int:
    return status_bytes("VmHWM")
