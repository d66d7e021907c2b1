"""Exports from both of PyTorch's ONNX exporters, with axes that change size."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmarks.interop.scenario import Job, Scenario, Stage

IMAGES = [(1, 3, 224, 224), (2, 3, 160, 192), (1, 3, 97, 131), (4, 3, 128, 128), (1, 3, 320, 256)]
SEQUENCES = [(1, 16, 256), (2, 50, 256), (1, 128, 256), (4, 33, 256), (8, 7, 256), (1, 77, 256)]


@dataclass
class Export(Scenario):
    network: str  # a class in benchmarks.interop.networks
    exporter: Literal["script", "dynamo"]
    shapes: Sequence[tuple[int, ...]]

    def __post_init__(self) -> None:
        self.name = f"torch_{self.exporter}_{self.network.lower()}"

    def make_files(self, folder: Path) -> None:
        from benchmarks.interop import networks

        open_axes = [
            i for i, axis in enumerate(zip(*self.shapes, strict=True)) if len(set(axis)) > 1
        ]
        export = (
            networks.export_by_dynamo if self.exporter == "dynamo" else networks.export_by_script
        )
        export(networks.seeded(self.network), self.shapes[1], open_axes, folder / "model.onnx")

    def inputs(self, folder: Path) -> Sequence[Any]:
        """Their means alternate in sign, which is what the branches test."""
        random = np.random.default_rng(0)
        return [
            random.standard_normal(shape, np.float32) + (-1) ** i / 2
            for i, shape in enumerate(self.shapes)
        ]

    def start(self, stage: Stage) -> Job:
        session = stage.runtime.InferenceSession(stage.folder / "model.onnx")
        return lambda x: session.run(None, {"x": x})


SCENARIOS = [
    Export("Cnn", "script", IMAGES),
    Export("Cnn", "dynamo", IMAGES),
    Export("Encoder", "script", SEQUENCES),
    Export("Encoder", "dynamo", SEQUENCES),
    Export("Lstm", "script", SEQUENCES),
    # This exporter fixes the length of an LSTM.
    Export("Lstm", "dynamo", [(batch, 50, 256) for batch in (1, 2, 5, 8, 3)]),
    Export("Loop", "script", SEQUENCES),
    Export("Cond", "dynamo", SEQUENCES),
    Export("Functions", "script", SEQUENCES),
]
