"""Pictures of the operations behind tensors."""

import shutil
import subprocess
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tercel import _errors, _native

__all__ = ["Drawing", "plot_graph"]


@dataclass(frozen=True)
class Drawing:
    """A graph in Graphviz's DOT language, which a notebook shows as a picture."""

    dot: str

    def __str__(self) -> str:
        return self.dot

    @property
    def svg(self) -> str:
        """The picture, as laid out by Graphviz."""
        if not shutil.which("dot"):
            raise _errors.error("unsupported", "SVG needs Graphviz's dot program; DOT does not")
        layout = subprocess.run(
            ["dot", "-Tsvg"], input=self.dot, capture_output=True, encoding="utf-8", check=False
        )
        if layout.returncode != 0:
            raise _errors.error(
                "unsupported", f"Graphviz could not lay out the graph: {layout.stderr.strip()}"
            )
        return layout.stdout

    def save(self, path: str | PathLike[str]) -> None:
        """Writes SVG if the name ends in .svg, and otherwise DOT."""
        file = Path(path)
        file.write_text(self.svg if file.suffix.lower() == ".svg" else self.dot, encoding="utf-8")

    def _repr_svg_(self) -> str | None:
        return self.svg if shutil.which("dot") else None


def plot_graph(*tensors: object) -> Drawing:
    """The operations behind tensors, or containers of them. It computes nothing.

    The keys of a single dict label its tensors.
    """
    return Drawing(_native._to_dot(tensors[0] if len(tensors) == 1 else tensors))
