"""Print what a guest's set_input, compute and get_output add to a native run and its copies."""

import math
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.parser
import wasmtime

from benchmarks.command_line import new_parser
from tercel import wasi_nn

DIGITS = Path(__file__).parents[2] / "examples" / "digits" / "model.onnx"


@dataclass
class Case:
    title: str
    model: str | Path  # a node from x to y, or a file
    shape: tuple[int, ...]
    rounds: int  # in a batch, which then takes a millisecond or two


CASES = [
    Case("Relu", "Relu(x)", (4,), 5000),
    Case("Relu", "Relu(x)", (1024,), 3000),
    Case("Relu", "Relu(x)", (16, 1024), 300),
    Case("The demo's digits", DIGITS, (1, 1, 28, 28), 50),
    Case("Mean of a picture", "GlobalAveragePool(x)", (1, 3, 224, 224), 100),
    Case("Relu", "Relu(x)", (1, 3, 224, 224), 40),
    Case("Relu", "Relu(x)", (1, 3, 1080, 1920), 1),
]


def file_of(case: Case, folder: Path) -> Path:
    if isinstance(case.model, Path):
        return case.model
    graph = f"g (float{list(case.shape)} x) => (y) {{ y = {case.model} }}"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def numbers_from(*command: object) -> list[float]:
    printed = subprocess.run([*map(str, command)], stdout=subprocess.PIPE, check=True).stdout
    return [*map(float, printed.split())]


def seconds_in_python(guest: Path, model: Path, arguments: list[str], folder: Path) -> float:
    engine = wasmtime.Engine()
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    wasi_nn.add_to_linker(linker, {"model": model}, threads=1)
    wasi = wasmtime.WasiConfig()
    wasi.argv, wasi.stdout_file = [guest.name, *arguments], str(folder / "stdout")
    with wasmtime.Store(engine) as store:
        store.set_wasi(wasi)
        instance = linker.instantiate(store, wasmtime.Module.from_file(engine, guest))
        start = instance.exports(store)["_start"]
        assert isinstance(start, wasmtime.Func)
        start(store)
    return float((folder / "stdout").read_text())


def row_of(case: Case, build: Path, turns: int, folder: Path) -> str:
    """Each time is the least of all turns. Theirs alternate, so that none has the quiet moments."""
    model, guest = file_of(case, folder), build / "wasm" / "rounds.wasm"
    arguments = [*map(str, (case.rounds, *case.shape))]
    command = [build / "bin" / "tercel", "wasm", guest, "--threads", 1, "--model", f"model={model}"]
    times = [
        (
            *numbers_from(build / "bin" / "tercel-wasi-nn-native", model, *arguments),
            *numbers_from(*command, "--", *arguments),
            seconds_in_python(guest, model, arguments, folder),
        )
        for _ in range(turns)
    ]
    alone, with_copies, *guests = (1e6 * min(column) for column in zip(*times, strict=True))
    cells = [case.title, f"{4 * math.prod(case.shape):,}", f"{alone:.2f}", f"{with_copies:.2f}"]
    cells += [f"{time:.2f} ({time - with_copies:+.2f})" for time in guests]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = new_parser()
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--turns", type=int, default=15, help="how often to start each program")
    options = parser.parse_args()
    print("Microseconds a round, on one thread, and in brackets what a guest adds to the copies.\n")
    print("| Model | Bytes in | Native run | With its copies | `tercel wasm` | Python's linker |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            print(row_of(case, options.build, options.turns, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
