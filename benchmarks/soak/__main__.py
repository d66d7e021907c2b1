"""Serve through overload, dropped connections and replacements, and print a Markdown table.

It fails if a request is lost or gets a wrong answer, or if the server's memory grows.
"""

import argparse
import json
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.command_line import new_parser
from benchmarks.process import status_bytes
from benchmarks.serving.servers import Server, running, tercel_command
from benchmarks.soak.clients import PATIENCE, Client, Steps
from benchmarks.soak.models import Model

FLAGS = "--max-queue 12 --max-batch batched=16 --max-wait 1 --poll 0.1 --workers 2"
ROLES = [
    *[Client.steady_http, Client.steady_grpc] * 3,
    Client.overload,
    Client.drop_http,
    Client.drop_grpc,
    Client.replace,
]
OUTCOMES = [
    "answered",
    "refused over HTTP",
    "refused over gRPC",
    "dropped",
    "replaced",
    "replacement refused",
]
MEBIBYTE = 1 << 20
MOST_GROWTH = 0.05  # from the second quarter of the time to the last


def parse_arguments() -> argparse.Namespace:
    parser = new_parser()
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), help="with tercel")
    parser.add_argument("--seconds", type=float, default=600, help="how long it goes on")
    return parser.parse_args()


def play(steps: Steps, over: threading.Event) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    with closing(steps):
        while not over.is_set():
            outcomes.update(next(steps))
    return outcomes


def soak(server: Server, models: list[Model], seconds: float) -> tuple[Counter[str], list[int]]:
    """Gives what came of the clients' steps, and the server's resident bytes over time."""
    over = threading.Event()
    resident = []
    with ThreadPoolExecutor(len(ROLES)) as threads:
        try:
            roles = [role(Client(server.ports, models, seed)) for seed, role in enumerate(ROLES)]
            players = [threads.submit(play, steps, over) for steps in roles]
            end = time.monotonic() + seconds
            while time.monotonic() < end and not wait(players, 0.2, FIRST_EXCEPTION).done:
                resident.append(status_bytes("VmRSS", server.process.pid))
        finally:
            over.set()
    return sum((player.result() for player in players), Counter()), resident


def server_total(client: Client, figure: str) -> int:
    with closing(client.connection()) as connection:
        connection.request("GET", "/page/status")
        status: dict[str, Any] = json.load(connection.getresponse())
    return sum(model[figure] for model in status["models"])


def open_files(server: Server) -> int:
    """Without those of the event loops, which open theirs on first use."""
    links = Path(f"/proc/{server.process.pid}/fd").iterdir()
    return sum(not link.readlink().name.startswith("anon_inode:") for link in links)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "models"
        folder.mkdir()
        models = [
            Model(folder / "quick.onnx", layers=1, rows=2),
            Model(folder / "batched.onnx", layers=4, rows=6),
            Model(folder / "slow.onnx", layers=400, rows=8),
        ]
        for model in models:
            model.write_good()
        command = tercel_command(arguments.programs, folder, *FLAGS.split())
        with running(command, quiet=True) as server:
            files_before = open_files(server)
            outcomes, resident = soak(server, models, arguments.seconds)
            time.sleep(1)  # for the requests of those that left
            files_after = open_files(server)
            client = Client(server.ports, models, 0)
            answered, pending = server_total(client, "answered"), server_total(client, "pending")
            server.process.terminate()
            status = server.process.wait(PATIENCE)

    size = len(resident) // 4
    quarters = [statistics.median(resident[i * size : (i + 1) * size]) / MEBIBYTE for i in range(4)]
    rows = [
        (each[0].upper() + each[1:], f"{outcomes[each]:,}", outcomes[each] > 0) for each in OUTCOMES
    ]
    rows += [
        (
            "Answered by the server's count, which includes some that were dropped",
            f"{answered:,}",
            0 <= answered - outcomes["answered"] <= outcomes["dropped"],
        ),
        ("Left in the server", f"{pending}", pending == 0),
        (
            "Median resident MiB, by quarter",
            ", ".join(f"{each:.1f}" for each in quarters),
            quarters[3] <= (1 + MOST_GROWTH) * quarters[1],
        ),
        (
            "Open files, before and after",
            f"{files_before}, {files_after}",
            files_after <= files_before,
        ),
        ("Exit status on SIGTERM", f"{status}", status == 0),
    ]
    print(f"| In {arguments.seconds:g} s | | |\n|---|--:|---|")
    for label, figure, passes in rows:
        print(f"| {label} | {figure} | {'ok' if passes else 'FAILED'} |")
    sys.exit(not all(passes for _, _, passes in rows))


if __name__ == "__main__":
    main()
