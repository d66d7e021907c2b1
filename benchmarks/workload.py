"""A workload is a folder that holds model.onnx and inputs.npz."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Workload:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def inputs(self) -> Arrays:
        with np.load(self.folder / "inputs.npz") as file:
            return dict(file)

    def save_inputs(self, inputs: Arrays) -> None:
        np.savez(self.folder / "inputs.npz", allow_pickle=False, **inputs)

    def feeds(self) -> list[Arrays]:
        """Two sets of inputs to alternate between, so that no engine can reuse a result.

        Reversing keeps each value in its range, which matters for token numbers and masks.
        """
        inputs = self.inputs()
        return [inputs, {name: np.flip(x).copy() for name, x in inputs.items()}]


@contextmanager
def written_whole(folder: Path) -> Iterator[Path]:
    """It gets its name last, so that an interrupted export is not taken for a whole one."""
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    partial.rename(folder)
