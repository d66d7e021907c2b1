"""What the benchmark needs to know of a model, read from its file."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import onnx

QUANTIZED_OPERATORS = {"DequantizeLinear", "MatMulInteger", "ConvInteger"}


@dataclass(frozen=True)
class Traits:
    outputs: list[str]
    precision: str  # "f32", "f16" or "int8"
    convolutional: bool
    weight_bytes: int  # that every run reads, which leaves out tables of embeddings


def bytes_of(tensor: onnx.TensorProto) -> int:
    return math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize


def traits_of(model: Path) -> Traits:
    graph = onnx.load(model, load_external_data=False).graph
    operators = Counter(node.op_type for node in graph.node)
    read_whole = {name for node in graph.node if node.op_type != "Gather" for name in node.input}
    weights = [tensor for tensor in graph.initializer if tensor.name in read_whole]

    precision = "f32"
    if QUANTIZED_OPERATORS & operators.keys():
        precision = "int8"
    elif any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in weights):
        precision = "f16"
    return Traits(
        outputs=[output.name for output in graph.output],
        precision=precision,
        convolutional=operators["Conv"] > operators["Softmax"],  # not a transformer's stem
        weight_bytes=sum(map(bytes_of, weights)),
    )
