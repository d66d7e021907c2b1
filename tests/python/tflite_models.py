"""Writing small TFLite models, and running them on LiteRT and on Tercel."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

import tercel

OPTIMIZED = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"


@dataclass
class Value:
    """A tensor. One with an array is a constant, unless it `is_input`."""

    array: np.ndarray | None = None
    dtype: str = "float32"
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    is_input: bool = False
    fields: dict = field(default_factory=dict)  # the schema's, by their own names


def given(array, **options):
    return Value(np.asarray(array), np.asarray(array).dtype.name, is_input=True, **options)


def fixed(array, **options):
    array = np.asarray(array, None if isinstance(array, np.ndarray | np.generic) else np.int32)
    return Value(array, array.dtype.name, **options)


def result(dtype="float32", scale=None, zero_point=0, **fields):
    return Value(None, dtype, scale, zero_point, fields=fields)


def state(*shape, dtype="float32", **options):
    return Value(None, dtype, **options, fields={"shape": shape, "isVariable": True})


def filled(kind, **fields):
    table = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


def options(kind, **fields):
    return filled(f"{kind}Options", **fields)


class Subgraph:
    def __init__(self, model):
        self.model, self.index, self.positions, self.values = model, len(model.subgraphs), {}, []
        self.table = filled("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        model.subgraphs.append(self.table)

    def position(self, value):
        if value is None:
            return -1
        if not isinstance(value, Value):
            value = fixed(value)
        if id(value) not in self.positions:
            self.positions[id(value)] = len(self.values)
            self.table.tensors.append(self.tensor(value))
            if value.is_input:
                self.table.inputs.append(len(self.values))
            self.values.append(value)
        return self.positions[id(value)]

    def tensor(self, value):
        tensor = filled("Tensor", name=f"t{len(self.values)}", shape=[], hasRank=False)
        tensor.type = getattr(schema.TensorType, value.dtype.upper())
        if value.array is not None:
            tensor.shape, tensor.hasRank = value.array.shape, True
            if not value.is_input:
                tensor.buffer = len(self.model.buffers)
                self.model.buffers.append(
                    filled("Buffer", data=np.frombuffer(value.array.tobytes(), np.uint8))
                )
        if value.scale is not None:
            scales = np.atleast_1d(np.float32(value.scale))
            tensor.quantization = filled(
                "QuantizationParameters",
                scale=scales,
                zeroPoint=np.full(scales.shape, value.zero_point, np.int64),
                quantizedDimension=value.axis,
            )
        vars(tensor).update(value.fields)
        return tensor

    def add(self, operation, inputs, outputs=None, settings=None, intermediates=()):
        """Gives the outputs, or the only one. Custom operators' settings are a dict or bytes."""
        outputs = result() if outputs is None else outputs
        code = getattr(schema.BuiltinOperator, operation, schema.BuiltinOperator.CUSTOM)
        node = filled(
            "Operator",
            opcodeIndex=len(self.model.operatorCodes),
            inputs=[*map(self.position, inputs)],
            outputs=[*map(self.position, outputs if isinstance(outputs, list) else [outputs])],
            intermediates=[*map(self.position, intermediates)],
        )
        entry = filled("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        entry.version = 2 if operation == "BROADCAST_TO" else 1  # LiteRT's oldest
        kind = type(settings).__name__[:-1]
        if code == schema.BuiltinOperator.CUSTOM:
            entry.customCode = operation
            is_map = isinstance(settings, dict)
            node.customOptions = [*(flexbuffers.Dumps(settings) if is_map else settings or b"")]
        elif hasattr(schema.BuiltinOptions, kind):
            node.builtinOptions = settings
            node.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        elif settings is not None:
            node.builtinOptions2 = settings
            node.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
        self.model.operatorCodes.append(entry)
        self.table.operators.append(node)
        return outputs

    def takes(self, *values):
        for value in values:
            self.position(value)
        return values

    def gives(self, *values):
        self.table.outputs = [*map(self.position, values)]
        return self


class Model(Subgraph):
    """Its first subgraph, which keeps the others."""

    def __init__(self):
        lists = {"subgraphs": [], "operatorCodes": [], "signatureDefs": []}
        super().__init__(filled("Model", version=3, buffers=[filled("Buffer")], **lists))

    def subgraph(self):
        return Subgraph(self.model)

    def to_bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def inputs(self):
        return [value.array for value in self.values if value.is_input]


def single(operation, inputs, outputs=None, settings=None, **more):
    model = Model()
    outputs = model.add(operation, inputs, outputs, settings, **more)
    return model.gives(*(outputs if isinstance(outputs, list) else [outputs]))


def start_litert(content, kernels="BUILTIN_REF"):
    return Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType[kernels])


def run_litert(interpreter, inputs):
    for details, x in zip(interpreter.get_input_details(), inputs, strict=True):
        if tuple(details["shape"]) != x.shape:
            interpreter.resize_tensor_input(details["index"], x.shape, strict=True)
    interpreter.allocate_tensors()
    for details, x in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], x)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def run_tercel(content, inputs):
    model = tercel.load(content)
    feed = {info.name: x for info, x in zip(model.inputs, inputs, strict=True)}
    return [*model.prepare(threads=2).run(feed).values()]


def assert_matches_litert(model, steps=0, tolerance=2e-5, kernels="BUILTIN_REF", inputs=None):
    """Floats may differ by `tolerance` of the largest, and integers by `steps`."""
    content, inputs = model.to_bytes(), inputs or model.inputs()
    expected = run_litert(start_litert(content, kernels), inputs)
    for ours, theirs in zip(run_tercel(content, inputs), expected, strict=True):
        largest = float(np.abs(theirs.astype(np.float64)).max(initial=0))
        limit = tolerance * largest if theirs.dtype.kind == "f" else steps
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours.astype(np.float64), theirs, rtol=0, atol=limit)


random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def floats(*shape):
    return given(normal(*shape))


def weights(*shape):
    return fixed(normal(*shape) / np.float32(2))


def whole(low, high, *shape, dtype="int32"):
    return random.integers(low, high, shape).astype(dtype)
