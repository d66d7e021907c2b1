"""RapidOCR, unmodified: three models find lines of text, turn them upright and read them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.interop.scenario import Job, Scenario, Stage

LINES = [
    "A tercel is a male falcon",
    "Invoice 2041: total 318.50 EUR",
    "Platform 9, departure at 14:35",
    "Keep dry",
    "The quick brown fox jumps over the lazy dog",
    "Serial no. XK-77120-B",
    "Open Monday to Friday",
    "Exit",
]
# Width, height, the size of the letters, and the count of lines.
PAGES = [
    (640, 480, 28, 5),
    (900, 300, 36, 3),
    (500, 700, 20, 8),
    (1280, 720, 44, 6),
    (420, 160, 26, 2),
]


def draw(width: int, height: int, letters: int, count: int) -> Any:
    from PIL import Image, ImageDraw, ImageFont

    page = Image.new("RGB", (width, height), (245, 242, 235))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(letters)
    for row in range(count):
        corner = (12 + 9 * (row % 3), 14 + row * (height - 20) // count)
        pen.text(corner, LINES[(row + count) % len(LINES)], (20, 20, 60), font)
    return np.array(page)


class RapidOcr(Scenario):
    name = "rapidocr"

    def inputs(self, folder: Path) -> Sequence[Any]:
        return [draw(*page) for page in PAGES]

    def start(self, stage: Stage) -> Job:
        from rapidocr_onnxruntime import RapidOCR

        reader = RapidOCR()

        def read(picture: Any) -> Any:
            lines, _ = reader(picture)
            assert lines, "it found no text"
            return [(np.array(box), text, float(score)) for box, text, score in lines]

        return read


SCENARIOS = [RapidOcr()]
