"""Print a run's results as Markdown tables, and draw its ratios."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path

from benchmarks.chart import draw_ratios
from benchmarks.command_line import new_parser
from benchmarks.engines import ENGINES
from benchmarks.results import PEERS, Comparison, Figure, Results, is_right, ratio

Column = list[str]  # a heading, a cell for each workload, and perhaps two of summary
ABSENT = "-"


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def column(heading: str, cell: Callable[[Comparison], str], results: Results) -> Column:
    return [heading, *map(cell, results["workloads"]), "", ""]


def engine_column(engine: str, figure: Figure, results: Results) -> Column:
    scale, unit = (1e-6, "MB") if figure == "memory" else (1e3, "ms")

    def cell(comparison: Comparison) -> str:
        if engine not in comparison["engines"]:
            return "failed" if engine in comparison["failures"] else ABSENT
        text = three_digits(scale * comparison["engines"][engine][figure])
        return text if is_right(comparison, engine) else f"{text} (wrong)"

    return column(f"{ENGINES[engine].title}, {unit}", cell, results)


def ratio_column(heading: str, figure: Figure, peers: tuple[str, ...], results: Results) -> Column:
    ratios = [ratio(comparison, figure, peers) for comparison in results["workloads"]]
    known = [value for value in ratios if value]
    summary = [statistics.geometric_mean(known), min(known)] if known else [None, None]
    return [heading, *(f"{value:.2f}x" if value else ABSENT for value in ratios + summary)]


def floor_cell(comparison: Comparison) -> str:
    if not (floor := comparison["floor"]):
        return ABSENT
    return three_digits(1e3 * floor["seconds"]) + (" (m)" if floor["bound"] == "memory" else "")


def distance_cell(comparison: Comparison) -> str:
    if not (floor := comparison["floor"]) or not floor["seconds"]:
        return ABSENT
    return f"{comparison['engines']['tercel']['latency'] / floor['seconds']:.2f}"


def error_cell(comparison: Comparison) -> str:
    ours = comparison["engines"].get("tercel")
    return f"{ours['error']:.0e}" if ours else ABSENT


def table(columns: list[Column], results: Results) -> str:
    names = [comparison["name"] for comparison in results["workloads"]]
    labels = ["Workload", *names, "**Geometric mean**", "**Worst**"]
    heading, *rows = (f"| {' | '.join(row)} |" for row in zip(labels, *columns, strict=True))
    return "\n".join([heading, "|---|" + "--:|" * len(columns), *rows])


def common_columns(figure: Figure, results: Results) -> list[Column]:
    engines = [engine for engine in ("tercel", *PEERS) if engine in results["versions"]]
    columns = [engine_column(engine, figure, results) for engine in engines]
    return [*columns, ratio_column("Ratio", figure, PEERS, results)]


def latency_columns(results: Results) -> list[Column]:
    columns = common_columns("latency", results)
    if any("mnn" in each["engines"] | each["failures"] for each in results["workloads"]):
        columns.append(engine_column("mnn", "latency", results))
        columns.append(ratio_column("Ratio to MNN", "latency", ("mnn",), results))
    return [
        *columns,
        column("Floor, ms", floor_cell, results),
        column("Tercel / floor", distance_cell, results),
        column("Error", error_cell, results),
    ]


def conditions(results: Results) -> str:
    versions = ", ".join(f"{ENGINES[name].title} {v}" for name, v in results["versions"].items())
    ceilings, threads = results["ceilings"], results["threads"]
    return (
        f"{versions}.\n"
        f"{results['processor']}, {threads} thread{'s' if threads > 1 else ''}, "
        f"{results['precision']} precision: at most {ceilings['flops_per_second'] / 1e9:.0f} "
        f"GFLOP/s in f32, and {ceilings['bytes_per_second'] / 1e9:.0f} GB/s from memory.\n"
        "A ratio is the better of ONNX Runtime's and OpenVINO's figures over Tercel's. "
        "(m) marks a floor that memory sets."
    )


def markdown(results: Results) -> str:
    sections = {
        "Latency": latency_columns(results),
        "From file to first result": common_columns("first_result", results),
        "Peak memory": common_columns("memory", results),
    }
    tables = [f"### {title}\n\n{table(columns, results)}" for title, columns in sections.items()]
    return "\n\n".join([conditions(results), *tables])


def main() -> None:
    parser = new_parser()
    parser.add_argument("results", type=Path, help="the JSON that benchmarks.measure wrote")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()

    results: Results = json.loads(arguments.results.read_text())
    print(markdown(results))
    if arguments.chart:
        arguments.chart.write_text(draw_ratios(results["workloads"]))


if __name__ == "__main__":
    main()
