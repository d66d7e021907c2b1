"""Servers in processes of their own, on ports of loopback that the system picks."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    ports: dict[str, int]  # of "http" and "grpc"


@contextmanager
def running(command: Sequence[object], *, quiet: bool = False) -> Iterator[Server]:
    """Starts a server that prints where it listens and then "ready", as `tercel serve` does."""
    errors = subprocess.DEVNULL if quiet else None
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
        try:
            ports = {}
            for line in process.stdout or ():
                if line == "ready\n":
                    break
                if address := re.fullmatch(r"listening on (\w+)://127\.0\.0\.1:(\d+)\n", line):
                    ports[address[1]] = int(address[2])
            else:
                raise RuntimeError(f"{' '.join(words)} did not start")
            yield Server(process, ports)
        finally:
            process.kill()


def tercel_command(programs: Path, path: Path, *flags: object) -> list[object]:
    return [programs / "tercel", "serve", path, "--http-port", 0, "--grpc-port", 0, *flags]


def peer_command(path: Path, *flags: object) -> list[object]:
    return [sys.executable, "-m", "benchmarks.serving.peer", path, *flags]
