"""What a scenario is, and how they are found."""

import importlib
import os
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from benchmarks.interop import scenarios

# From one input to its result: arrays, numbers and strings, nested in lists, tuples and dicts.
Job = Callable[[Any], Any]


@dataclass(frozen=True)
class Stage:
    # `onnxruntime` or `tercel.ort`, which is also what `import onnxruntime` gives. A session whose
    # options name no count of threads gets that of the trial.
    runtime: ModuleType
    folder: Path
    # Whether the results will be compared. If not, the job is timed, and may sample as users do.
    is_compared: bool


class Scenario(ABC):
    name: str
    # Of a float, relative to the largest magnitude in its array. All else must be equal.
    tolerance = 1e-4

    @property
    def folder(self) -> Path:
        """Where its files are kept. Scenarios that name the same folder share them."""
        return Path(os.environ.get("TERCEL_INTEROP_FILES", "build/interop"), self.name)

    def make_files(self, folder: Path) -> None:  # noqa: B027 (a package may bring its own)
        """Exports or downloads the models. It is called only while `self.folder` does not exist,
        with a folder that is then renamed to it."""

    @abstractmethod
    def inputs(self, folder: Path) -> Sequence[Any]:
        """The same in every process, and of several sizes."""

    @abstractmethod
    def start(self, stage: Stage) -> Job:
        """Makes the sessions. Of its time, only that of making them counts."""


def all_scenarios() -> list[Scenario]:
    names = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
    modules = [importlib.import_module(f"{scenarios.__name__}.{name}") for name in names]
    return [scenario for module in modules for scenario in module.SCENARIOS]
