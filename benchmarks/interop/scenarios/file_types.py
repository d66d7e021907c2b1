"""Magika, unmodified: it tells the type of a file from its bytes."""

import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.interop.scenario import Job, Scenario, Stage

BATCHES = [1, 2, 5, 1, 16, 3, 40]


class Magika(Scenario):
    name = "magika"

    def inputs(self, folder: Path) -> Sequence[Any]:
        """Files of many types that are here in any case: Python's own, and NumPy's."""
        libraries = [
            Path(sysconfig.get_path("stdlib")),
            Path(sysconfig.get_path("platlib"), "numpy"),
        ]
        patterns = ["*.py", "*.txt", "*/*.so", "*/*.pyi", "*/*/*/*.h", "*/*/*/*.csv", "*/*/*/*.npy"]
        groups = [
            sorted(library.glob(pattern))[:12] for library in libraries for pattern in patterns
        ]
        paths = [group[i] for i in range(12) for group in groups if i < len(group)]
        return [[paths[(7 * count + i) % len(paths)] for i in range(count)] for count in BATCHES]

    def start(self, stage: Stage) -> Job:
        import magika

        detector = magika.Magika()

        def identify(paths: list[Path]) -> Any:
            results = (
                [detector.identify_path(*paths)]
                if len(paths) == 1
                else detector.identify_paths(paths)
            )
            return [(str(each.dl.label), str(each.output.label), each.score) for each in results]

        return identify


SCENARIOS = [Magika()]
