"""What a format and its samples are, and how they are found."""

import importlib
import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Arrays

# From inputs, under the names that Tercel gives them, to outputs by name or in the model's order.
Run = Callable[[Arrays], Mapping[str, Any] | Sequence[Any]]


@dataclass(frozen=True)
class Sample:
    name: str
    # Writes the model at the given path, and returns sets of inputs. The first is timed.
    export: Callable[[Path], Sequence[Arrays]]
    # Of a float, relative to the largest magnitude in its array.
    tolerance: float = 1e-4
    # How far a quantized output may be from the runtime's. Other integers must be equal.
    steps: int = 0
    # The model's name in the sample's folder, if it is not the format's usual one.
    file: str | None = None
    # Samples that name the same network do the same arithmetic, so their times are compared.
    network: str | None = None


@dataclass(frozen=True)
class Format:
    """A module named `*_format.py` has one, as `FORMAT`. It imports its framework late."""

    name: str
    runtime: str  # as a table names it
    file: str
    samples: Sequence[Sample]
    # Loads a model in the format's own runtime, for a count of threads.
    start: Callable[[Path, int], Run]
    # The same for the results that count as right, if those are not the fastest ones.
    start_reference: Callable[[Path, int], Run] | None = None

    def folder(self, sample: Sample) -> Path:
        files = os.environ.get("TERCEL_INTEROP_FILES", "build/interop")
        return Path(files, "formats", self.name, sample.name)

    def model(self, sample: Sample) -> Path:
        return self.folder(sample) / (sample.file or self.file)

    def feeds(self, sample: Sample) -> list[Arrays]:
        return [dict(np.load(path)) for path in sorted(self.folder(sample).glob("feed*.npz"))]


def all_formats() -> list[Format]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    return [
        importlib.import_module(f"{__package__}.{name}").FORMAT
        for name in names
        if name.endswith("_format")
    ]
