"""Whether the device computes rightly. Each check is a process, since a fault spoils a context."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

import tercel


@dataclass
class Check:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def failures(self, deadline: float) -> list[str]:
        """Waits for it, and gives a line for each thing that went wrong."""
        try:
            status = self.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            self.process.kill()
            return [f"{self.name} ran out of time at: {self.lines()[-1]}"]
        failed = [line for line in self.lines() if re.match(r"\[  FAILED  \] .*\d+ ms\)$", line)]
        if status and not failed:
            return [f"{self.name} ended with status {status} at: {' / '.join(self.lines()[-2:])}"]
        return failed

    def passes(self) -> int:
        return sum(line.startswith("[       OK ]") for line in self.lines())

    def lines(self) -> list[str]:
        return self.log.read_text(errors="replace").splitlines() or ["the start"]


def start(name: str, command: list[str], output: Path, **variables: object) -> Check:
    environment = os.environ | {key: str(value) for key, value in variables.items()}
    log = output / f"{name}.log"
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
    return Check(name, process, log)


def start_tests(device: str, shards: int, graphs: int, only: str, output: Path) -> list[Check]:
    """The case list, random graphs, and the tests of staging, replay and the libraries."""
    return [
        start(
            f"tests{shard}",
            ["tercel_tests", f"--gtest_filter={only}:-OnCudaMock.*"],
            output,
            GTEST_TOTAL_SHARDS=shards,
            GTEST_SHARD_INDEX=shard,
            TERCEL_TEST_DEVICE=device,
            TERCEL_RANDOM_GRAPHS=graphs,
            VIRTUAL_ENV=sys.prefix,  # which leads a program that is not Python to NVIDIA's wheels
        )
        for shard in range(shards)
    ]


def start_cases(device: str, root: Path, output: Path) -> Check:
    return start("cases", [sys.executable, "-P", "-m", __name__, device, str(root)], output)


def check_case(device: str, folder: Path) -> None:
    session = tercel.load(folder / "model.onnx").prepare(device=device)
    for _ in ("plain", "captured", "replayed"):
        outputs = session.run(dict(np.load(folder / "inputs.npz")))
        for name, expected in np.load(folder / "expected.npz").items():
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(outputs[name], expected, 1e-4, 1e-4, strict=True)
            else:
                np.testing.assert_array_equal(outputs[name], expected, strict=True)


def check_cases(device: str, root: Path, log: TextIO) -> bool:
    """Each folder has model.onnx, inputs.npz and expected.npz. The log is in GoogleTest's form."""
    verdicts = []
    for model in sorted(root.glob("*/model.onnx")):
        began = time.monotonic()
        try:
            check_case(device, model.parent)
            verdicts.append("[       OK ]")
        except (AssertionError, tercel.Error) as failure:
            print(failure, file=log)
            verdicts.append("[  FAILED  ]")
        milliseconds = round(1000 * (time.monotonic() - began))
        print(f"{verdicts[-1]} {model.parent.name} ({milliseconds} ms)", file=log, flush=True)
    if not verdicts:
        print(f"{root} holds no case", file=log)
    return set(verdicts) == {"[       OK ]"}


if __name__ == "__main__":
    sys.exit(not check_cases(sys.argv[1], Path(sys.argv[2]), sys.stdout))
