"""Ray Data with Tercel beside the same pipeline with ONNX Runtime, and the cost of a pickle.

python -m benchmarks.ray_pipeline --workers 2
"""

import os
import pickle
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import ray
from numpy.typing import NDArray

import tercel
import tercel.ray
from benchmarks.command_line import new_parser
from benchmarks.ray_cluster import local_cluster

Batch = dict[str, NDArray[Any]]

BLOCKS = 48
WORKER_COUNTS = (1, 2, 4)
# The widths of the layers, the rows in a batch, and the batches in a block.
WORKLOADS = {
    "perceptron, 1.2 MB": ([32, 512, 512, 10], 1024, 16),
    "perceptron, 136 MB": ([128, *[2048] * 9, 10], 64, 4),
}


def perceptron(widths: Sequence[int]) -> bytes:
    from onnx import TensorProto, helper, numpy_helper  # noqa: PLC0415 - workers do without it

    random = np.random.default_rng(0)
    nodes, weights, x = [], [], "x"
    for i, shape in enumerate(pairwise(widths)):
        weight = random.standard_normal(shape, np.float32) * (2 / shape[0]) ** 0.5
        weights.append(numpy_helper.from_array(weight, f"w{i}"))
        nodes.append(helper.make_node("MatMul", [x, f"w{i}"], [f"product{i}"]))
        x = "y" if i == len(widths) - 2 else f"h{i}"
        nodes.append(helper.make_node("Relu", [f"product{i}"], [x]))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])]
        for name, width in (("x", widths[0]), ("y", widths[-1]))
    ]
    graph = helper.make_graph(nodes, "perceptron", ends[0], ends[1], weights)
    opsets = [helper.make_opsetid("", 17)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


class OnnxRuntime:
    """It reads the file itself, which takes it less memory than bytes from the object store do."""

    def __init__(self, path: Path) -> None:
        import onnxruntime  # noqa: PLC0415

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)

    def __call__(self, batch: Batch) -> Batch:
        return {"y": self.session.run(None, {"x": batch["x"]})[0]}


class Unshared(tercel.ray.Predictor):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        tercel.share_weights(None)


def run_job(predictions: "ray.data.Dataset") -> tuple[float, NDArray[Any]]:
    """Rows per second over the last half of the job, when every worker is up, and the results."""
    times, blocks = [], []
    for batch in predictions.iter_batches(batch_size=None, prefetch_batches=0):
        times.append(time.perf_counter())
        blocks.append(batch["y"])
    half = len(blocks) // 2
    rate = sum(map(len, blocks[half:])) / (times[-1] - times[half - 1])
    return rate, np.concatenate(blocks)


def throughput(paths: dict[str, Path], workers: int) -> Iterator[str]:
    yield f"| {workers} workers | Tercel, rows/s | ONNX Runtime, rows/s | Ratio |"
    yield "|---|--:|--:|--:|"
    for name, (widths, batch_size, batches) in WORKLOADS.items():
        shape = (BLOCKS, batches * batch_size, widths[0])
        blocks = np.random.default_rng(1).standard_normal(shape, np.float32)
        tables = [pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(x)}) for x in blocks]
        dataset = ray.data.from_blocks(tables)
        model = tercel.load(paths[name])
        ours = run_job(tercel.ray.predict(dataset, model, batch_size=batch_size, workers=workers))
        theirs = run_job(
            dataset.map_batches(
                OnnxRuntime,
                fn_constructor_args=(paths[name],),
                batch_size=batch_size,
                compute=ray.data.ActorPoolStrategy(size=workers),
                num_cpus=1,
            )
        )
        # The blocks come in any order.
        np.testing.assert_allclose(np.sort(ours[1], axis=0), np.sort(theirs[1], axis=0), atol=1e-3)
        yield f"| {name} | {ours[0]:,.0f} | {theirs[0]:,.0f} | {ours[0] / theirs[0]:.2f} |"


class Holder:
    """An actor that is measured before and after it has run a model."""

    def pid(self) -> int:
        return os.getpid()

    def load(self, make: Callable[[], Callable[[Batch], Batch]], batch: Batch) -> None:
        self.predictor = make()
        self.predictor(batch)


def proportional_bytes(pids: Sequence[int]) -> int:
    """Without the object store, whose pages other processes map too."""
    maps = [each for pid in pids for each in psutil.Process(pid).memory_maps()]
    return sum(each.pss for each in maps if "plasma" not in each.path)


def memory(path: Path, batch: Batch) -> Iterator[str]:
    yield f"| Memory for the model, MB, by workers | {' | '.join(map(str, WORKER_COUNTS))} |"
    yield "|---|" + "--:|" * len(WORKER_COUNTS)
    engines: dict[str, tuple[Any, object, int]] = {
        "Tercel, from a path": (tercel.ray.Predictor, path, 0),
        "Tercel, from the object store, with that copy": (
            tercel.ray.Predictor,
            ray.put(tercel.load(path)),
            path.stat().st_size,
        ),
        "Tercel, from a path, without sharing": (Unshared, path, 0),
        "ONNX Runtime, from a path": (OnnxRuntime, path, 0),
    }
    for name, (engine, source, stored_bytes) in engines.items():
        holders = [ray.remote(Holder).remote() for _ in range(max(WORKER_COUNTS))]
        pids = ray.get([holder.pid.remote() for holder in holders])
        before, cells = proportional_bytes(pids), []
        for loaded, count in pairwise((0, *WORKER_COUNTS)):
            ray.get([h.load.remote(partial(engine, source), batch) for h in holders[loaded:count]])
            cells.append(f"{(proportional_bytes(pids) - before + stored_bytes) / 1e6:.0f}")
        for holder in holders:
            ray.kill(holder)
        yield f"| {name} | {' | '.join(cells)} |"


def pickling(path: Path) -> Iterator[str]:
    def milliseconds(function: Callable[[], object]) -> str:
        return f"{1e3 * min(timeit.repeat(function, number=1, repeat=5)):.2f}"

    yield "| Pickle, ms | `dumps` | `loads` |"
    yield "|---|--:|--:|"
    from_file = tercel.load(path)
    in_memory = pickle.loads(pickle.dumps(from_file))
    for name, model, protocol, in_band in (
        ("protocol 4", from_file, 4, True),
        ("protocol 5", from_file, 5, True),
        ("protocol 5, out of band", from_file, 5, False),
        ("the same, of a model in memory", in_memory, 5, False),
    ):
        buffers: list[pickle.PickleBuffer] = []
        data = pickle.dumps(model, protocol, buffer_callback=None if in_band else buffers.append)
        drop = None if in_band else pickle.PickleBuffer.release
        dumps = partial(pickle.dumps, model, protocol, buffer_callback=drop)
        loads = partial(pickle.loads, data, buffers=buffers)
        yield f"| {name} | {milliseconds(dumps)} | {milliseconds(loads)} |"


def main() -> None:
    parser = new_parser()
    parser.add_argument("--workers", type=int, default=2, help="of one CPU each")
    parser.add_argument("--only", choices=["throughput", "memory", "pickling"])
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        local_cluster([max(arguments.workers, *WORKER_COUNTS)], store_bytes=1 << 30),
    ):
        paths = {name: Path(folder, f"{i}.onnx") for i, name in enumerate(WORKLOADS)}
        for name, (widths, _, _) in WORKLOADS.items():
            paths[name].write_bytes(perceptron(widths))
        large, (widths, rows, _) = list(WORKLOADS.items())[-1]
        tables = {
            "throughput": throughput(paths, arguments.workers),
            "memory": memory(paths[large], {"x": np.ones((rows, widths[0]), np.float32)}),
            "pickling": pickling(paths[large]),
        }
        for name, table in tables.items():
            if arguments.only in (None, name):
                for line in chain(table, [""]):
                    print(line, flush=True)


if __name__ == "__main__":
    main()
