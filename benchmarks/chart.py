"""The ratios as an SVG chart: a row for each workload, and a panel of bars for each figure."""

import math
import statistics
from collections.abc import Iterator
from html import escape

from benchmarks.results import Comparison, Figure, ratio

PANELS: dict[Figure, str] = {
    "latency": "Latency",
    "first_result": "File to first result",
    "memory": "Peak memory",
}
AHEAD, BEHIND, INK, FAINT = "#2b6cb0", "#dd6b20", "#1a202c", "#e2e8f0"
NAMES_WIDTH, PANEL_WIDTH, LABEL_WIDTH = 150, 230, 44
TOP, ROW_HEIGHT, BAR_HEIGHT = 60, 17, 11


def text(x: float, y: float, words: str, anchor: str = "start", bold: bool = False) -> str:
    style = "" if anchor == "start" else f' text-anchor="{anchor}"'
    style += ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def baseline(row: int) -> int:
    return TOP + row * ROW_HEIGHT + BAR_HEIGHT - 1


def panel(left: int, title: str, ratios: list[float | None]) -> Iterator[str]:
    """Bars grow from 1x on a logarithmic axis, where a half and a double are equally long."""
    known = [value for value in ratios if value]
    if not known:
        return
    lowest = math.floor(math.log2(min(*known, 1)))
    highest = math.ceil(math.log2(max(*known, 2)))

    def position(value: float) -> float:
        fraction = (math.log2(value) - lowest) / (highest - lowest)
        return left + fraction * (PANEL_WIDTH - LABEL_WIDTH)

    yield text(left, TOP - 14, title, bold=True)
    rows = [*ratios, statistics.geometric_mean(known)]
    for power in range(lowest, highest + 1):
        x, colour = position(2**power), FAINT if power else INK
        yield f'<path d="M{x:.0f} {TOP - 5}V{baseline(len(ratios)) + 6}" stroke="{colour}"/>'
        yield text(x, baseline(len(rows)) + 3, f"{2**power:g}x", "middle")
    for row, value in enumerate(rows):
        if not value:
            continue
        start, end = sorted([position(1), position(value)])
        outline = f"M{start:.0f} {TOP + row * ROW_HEIGHT}H{end:.0f}v{BAR_HEIGHT}H{start:.0f}z"
        yield f'<path d="{outline}" fill="{AHEAD if value >= 1 else BEHIND}"/>'
        yield text(end + 4, baseline(row), f"{value:.2f}", bold=row == len(ratios))


def draw_ratios(comparisons: list[Comparison]) -> str:
    rows = sorted(comparisons, key=lambda each: ratio(each, "latency") or 0, reverse=True)
    width, height = NAMES_WIDTH + len(PANELS) * PANEL_WIDTH, baseline(len(rows) + 2)
    size = f'width="{width}" height="{height}"'
    style = f'font-family="sans-serif" font-size="11" fill="{INK}"'
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" {style}>',
        f'<rect {size} fill="#fff"/>',
        text(NAMES_WIDTH, 20, "Tercel's lead over the better of ONNX Runtime and OpenVINO"),
    ]
    names_end = NAMES_WIDTH - 10
    elements += [text(names_end, baseline(i), row["name"], "end") for i, row in enumerate(rows)]
    elements.append(text(names_end, baseline(len(rows)), "Geometric mean", "end", bold=True))
    for index, (figure, title) in enumerate(PANELS.items()):
        ratios = [ratio(row, figure) for row in rows]
        elements += panel(NAMES_WIDTH + index * PANEL_WIDTH, title, ratios)
    return "\n".join([*elements, "</svg>\n"])
