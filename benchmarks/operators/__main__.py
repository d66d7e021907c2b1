"""Time single operators on Tercel and on ONNX Runtime, and print them from the worst ratio on."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import tercel
from benchmarks.command_line import add_turns, new_parser, publish
from benchmarks.operators.cases import FAMILIES, Case, Constant
from benchmarks.workload import Arrays


def model_of(case: Case) -> tuple[bytes, Arrays]:
    names = ["" if x is None else f"x{i}" for i, x in enumerate(case.operands)]
    named = list(zip(names, case.operands, strict=True))
    inputs = {name: np.ascontiguousarray(x) for name, x in named if isinstance(x, np.ndarray)}
    outputs = ["y", "positions"] if case.operator == "TopK" else ["y"]
    graph = helper.make_graph(
        [helper.make_node(case.operator, names, outputs, **case.attributes)],
        case.operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(x.array, name) for name, x in named if isinstance(x, Constant)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return model.SerializeToString(), inputs


def label_of(case: Case) -> str:
    arrays = [x.array if isinstance(x, Constant) else x for x in case.operands[:2]]
    operands = [f"{x.dtype}{list(x.shape)}" for x in arrays if x is not None and x.size > 8]
    attributes = [f"{name}={value}" for name, value in case.attributes.items()]
    return f"{case.operator} | {', '.join(operands + attributes)}"


def turn(run: Callable[[], object], seconds: float) -> float:
    time.sleep(0.002)  # for the other engine's threads to stop spinning
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(case: Case, threads: int, rounds: int, seconds: float) -> tuple[float, float]:
    """Tercel's time and ONNX Runtime's. Raises if their results differ."""
    model, inputs = model_of(case)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    ours = tercel.load(model).prepare(threads=threads)
    theirs = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    expected = theirs.run(None, inputs)[0]
    tolerance = 1e-3 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
    np.testing.assert_allclose(
        ours.run(inputs)["y"], expected, atol=tolerance, err_msg=label_of(case), strict=True
    )
    runs = (lambda: ours.run(inputs)), (lambda: theirs.run(None, inputs))
    turns = [[turn(run, seconds) for run in runs] for _ in range(rounds)]
    return statistics.median(t[0] for t in turns), statistics.median(t[1] for t in turns)


def table(results: list[tuple[Case, float, float]]) -> Iterator[str]:
    yield "| Operator | Case | Tercel, µs | ONNX Runtime, µs | Ratio |"
    yield "|---|---|--:|--:|--:|"
    for case, ours, theirs in sorted(results, key=lambda row: row[2] / row[1]):
        times = f"{1e6 * ours:,.0f} | {1e6 * theirs:,.0f}"
        yield f"| {label_of(case)} | {times} | {theirs / ours:.2f}x |"
    mean = statistics.geometric_mean(theirs / ours for _, ours, theirs in results)
    yield f"| Geometric mean | {len(results)} cases | | | {mean:.2f}x |"


def main() -> None:
    parser = new_parser()
    parser.add_argument("operators", nargs="*", help="only these")
    parser.add_argument("--output", type=Path, help="a file that also gets the table")
    add_turns(parser, seconds=0.02)
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    results = [
        (case, *measure(case, arguments.threads, arguments.rounds, arguments.seconds))
        for family in FAMILIES
        for case in family()
        if case.operator in (arguments.operators or [case.operator])
    ]
    publish(table(results), arguments.output)


if __name__ == "__main__":
    main()
