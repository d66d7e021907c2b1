"""Each engine, set up for low latency.

An engine's package is imported only in the process that measures it, and is handed to `load`.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.workload import Arrays

Run = Callable[[Arrays], list[np.ndarray]]


@dataclass(frozen=True)
class Setup:
    model: Path
    shapes: dict[str, tuple[int, ...]]
    outputs: list[str]
    threads: int
    precision: str  # "native" or "bf16"


def load_tercel(tercel: ModuleType, setup: Setup) -> Run:
    session = tercel.load(setup.model).prepare(threads=setup.threads, precision=setup.precision)
    return lambda inputs: [*session.run(inputs).values()]


def load_onnxruntime(ort: ModuleType, setup: Setup, level: str = "ORT_ENABLE_ALL") -> Run:
    """It has no bf16 mode on x86, and stays in the model's types."""
    ort.set_default_logger_severity(3)
    options = ort.SessionOptions()
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.intra_op_num_threads = setup.threads
    session = ort.InferenceSession(setup.model, options, ["CPUExecutionProvider"])
    return lambda inputs: session.run(setup.outputs, inputs)


def load_reference(ort: ModuleType, setup: Setup) -> Run:
    return load_onnxruntime(ort, setup, level="ORT_DISABLE_ALL")


def openvino_threads(threads: int) -> dict[str, int]:
    """With one stream of one thread, `infer` drops errors and succeeds with stale outputs."""
    return {"INFERENCE_NUM_THREADS": threads} | ({"NUM_STREAMS": 0} if threads == 1 else {})


def load_openvino(openvino: ModuleType, setup: Setup) -> Run:
    """It gets fixed shapes and copies no array. Left to choose, it would round to bf16."""
    hint = openvino.properties.hint
    core = openvino.Core()
    model = core.read_model(setup.model)
    model.reshape({name: openvino.PartialShape(shape) for name, shape in setup.shapes.items()})
    properties = {
        hint.performance_mode: hint.PerformanceMode.LATENCY,
        hint.inference_precision: "bf16" if setup.precision == "bf16" else "f32",
        **openvino_threads(setup.threads),
    }
    request = core.compile_model(model, "CPU", properties).create_infer_request()
    return lambda inputs: [*request.infer(inputs, share_inputs=True, share_outputs=True).values()]


def load_mnn(mnn: ModuleType, setup: Setup) -> Run:
    """For f32 alone. A session takes its inputs with less overhead than MNN's newer modules."""
    net = mnn.Interpreter(str(setup.model))
    session = net.createSession({"backend": "CPU", "precision": "high", "numThread": setup.threads})
    sources = {name: net.getSessionInput(session, name) for name in setup.shapes}
    for name, source in sources.items():
        net.resizeTensor(source, setup.shapes[name])
    net.resizeSession(session)

    def tensor(x: np.ndarray) -> Any:  # noqa: ANN401 (MNN has no stubs)
        return mnn.Tensor(x.shape, mnn.Halide_Type_Float, x, mnn.Tensor_DimensionType_Caffe)

    results = [net.getSessionOutput(session, name) for name in setup.outputs]
    copies = [tensor(np.zeros(result.getShape(), np.float32)) for result in results]

    def run(inputs: Arrays) -> list[np.ndarray]:
        for name, source in sources.items():
            source.copyFrom(tensor(inputs[name]))
        net.runSession(session)
        for result, copy in zip(results, copies, strict=True):
            result.copyToHostTensor(copy)
        return [copy.getNumpyData() for copy in copies]

    return run


def convert_for_mnn(model: Path, converted: Path) -> None:
    """Calls the converter itself: the `mnnconvert` command around it uploads a log of each use."""
    arguments = ["-f", "ONNX", "--modelFile", str(model), "--MNNModel", str(converted)]
    importlib.import_module("_tools").mnnconvert(["mnnconvert", *arguments])


@dataclass(frozen=True)
class Engine:
    title: str
    package: str
    load: Callable[[ModuleType, Setup], Run]


REFERENCE = Engine("ONNX Runtime, unoptimized", "onnxruntime", load_reference)
ENGINES = {
    "tercel": Engine("Tercel", "tercel", load_tercel),
    "onnxruntime": Engine("ONNX Runtime", "onnxruntime", load_onnxruntime),
    "openvino": Engine("OpenVINO", "openvino", load_openvino),
    "mnn": Engine("MNN", "MNN", load_mnn),
}
