"""Every recipe in each version of its operator, each type, and with empty and non-finite operands.

ONNX Runtime and onnx's reference evaluator each have faults and gaps, so a result has to match one
of them. Run as a program, this tries all the trials, and lists those that match neither.
"""

import contextlib
import re
import sys
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx.reference import ReferenceEvaluator
from operator_checks import BACKENDS, Step, serialize
from operator_recipes import RECIPES

import tercel

NAMES = (
    "float double float16 bfloat16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 string"
)
TYPES = {
    f"tensor({name})": helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, name.upper()))
    for name in NAMES.split()
}
TOLERANCES = {"float64": 1e-6, "float32": 2e-5, "float16": 4e-3, "bfloat16": 3e-2}
# Which operand has the swept type, where it is not the first.
SWEPT_OPERAND = {"Where": 1, "OneHot": 2}
BLENDING = {"Col2Im", "GridSample", "Resize", "ScatterND"}
# Trials whose values neither oracle can vouch for. Their types and shapes are still checked.
UNSETTLED = [
    # The standard is silent, and docs/onnx.md says what Tercel gives.
    r"(AveragePool|LpPool|MaxPool|MaxRoiPool|Hardmax|LRN|Resize|DeformConv|DFT|STFT)-.* non-finite",
    r"Reduce(LogSum|LogSumExp)-.*int\d+ .*",
    r"(Gemm|ReduceL2|ReduceMean|Shrink)-.* extreme",
    r"ReduceMean-.*int\d+ empty",
    r"(Erf|GridSample|Resize)-.* (u?int\d+|bool|object) .*",
    # A weight that is not finite spoils the padding, of which a transposed convolution has none.
    r"ConvTranspose-.* non-finite",
    # ONNX Runtime cannot run these, and the evaluator goes against the standard's text.
    r"(Selu-1|Gemm-6|AveragePool-1) .*",  # by the defaults or the formula of a later version
    r"Clip-.* non-finite",  # by leaving infinity unclipped
    r"Unique-.* (bool|u?int\d+|.*empty).*",  # by taking along axis 0, if it does not sort
    r"Gather(Elements)?-.* empty",  # by dropping axes
    r"ReduceMax-.* bool empty",  # by starting from true
    r"(CenterCropPad|Pad|Trilu)-.* object .*",  # by filling with the number 0
]


@dataclass
class Trial:
    operator: str
    recipe: int
    opset: int
    dtype: np.dtype
    flavour: str

    def __str__(self):
        return f"{self.operator}-{self.opset} #{self.recipe} {self.dtype} {self.flavour}"

    def step(self, held_as=None):
        """The operands are exact in every type, so another can hold the same ones."""
        random = np.random.default_rng(self.recipe)

        def x(*shape):
            if self.dtype.name in TOLERANCES:
                values = np.array(random.integers(-24, 25, shape) / 8)
                if self.flavour == "non-finite" and values.size > 8:
                    values.flat[random.choice(values.size, 3)] = np.nan, np.inf, -np.inf
            elif self.dtype == object:
                values = np.array(random.choice(["", "a", "ab", "é"], shape))
            elif self.flavour == "extreme":
                limits = np.iinfo(self.dtype)
                edges = [limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max]
                values = np.array(random.choice(np.array(edges, self.dtype), shape))
            else:
                least = -4 if self.dtype.kind == "i" else 0
                values = np.array(random.integers(least, 2 if self.dtype == bool else 5, shape))
            return values.astype(held_as or self.dtype)

        made = RECIPES[self.recipe][1](x, 0 if self.flavour == "empty" else 3, self.opset)
        return made and Step(self.operator, *made[0], opset=self.opset, fed=len(made[0]), **made[1])


def flavours_of(dtype):
    if dtype.name in TOLERANCES:
        return ["plain", "empty", "non-finite"]
    return ["plain", "empty"] + ["extreme"] * (dtype.kind in "iu")


def trials():
    schemas = [s for s in onnx.defs.get_all_schemas_with_history() if s.domain == ""]
    for recipe, (operator, _) in enumerate(RECIPES):
        for schema in sorted(
            (s for s in schemas if s.name == operator and not s.deprecated),
            key=lambda s: s.since_version,
        ):
            allowed = schema.inputs[SWEPT_OPERAND.get(operator, 0)].types
            for dtype in (TYPES[name] for name in TYPES if name in allowed):
                for flavour in flavours_of(dtype):
                    trial = Trial(operator, recipe, schema.since_version, dtype, flavour)
                    if trial.step():
                        yield trial


def is_unsettled(trial):
    return any(re.fullmatch(pattern, str(trial)) for pattern in UNSETTLED)


def model_of(step):
    outputs = [onnx.ValueInfoProto(name=name) for name in step.results]
    return onnx.shape_inference.infer_shapes(
        serialize(step.nodes, step.inputs, outputs, {}, step.opset)
    )


def by_onnxruntime(step):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model_of(step).SerializeToString(), options).run(
        None, step.inputs
    )


def by_reference(step):
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return ReferenceEvaluator(model_of(step)).run(None, step.inputs)


def answers(trial):
    """Other floats may also be computed in float32, where the gaps are fewest."""
    # ONNX Runtime ends the process on some empty operands.
    oracles = [by_reference] if trial.flavour == "empty" else [by_reference, by_onnxruntime]
    for held_as in [None] + [np.float32] * (trial.dtype.name in TOLERANCES):
        for oracle in oracles:
            with contextlib.suppress(Exception):
                values = [np.asarray(value) for value in oracle(trial.step(held_as))]
                yield values


def agree(actual, expected):
    if actual.shape != expected.shape:
        return False
    if actual.dtype.name not in TOLERANCES:
        return np.array_equal(actual, expected)
    tolerance = max(TOLERANCES.get(each.dtype.name, 0) for each in (actual, expected))
    with np.errstate(over="ignore"):
        wanted = expected.astype(actual.dtype).astype(float)
    return np.allclose(actual.astype(float), wanted, tolerance, tolerance, equal_nan=True)


def fault_in(trial):
    """None if all is well."""
    step = trial.step()
    model = model_of(step)
    try:
        loaded = tercel.load(model.SerializeToString())
        runs = [
            list(loaded.prepare(backend=b, threads=1).run(step.inputs).values()) for b in BACKENDS
        ]
    except tercel.Error as error:
        # Some schemas allow strings even where they would have to be added or blended.
        is_senseless = trial.dtype == object and "string" in str(error).rpartition(": ")[2]
        return None if is_senseless and trial.operator in BLENDING else f"refused: {error}"
    for output, *values in zip(model.graph.output, *runs, strict=True):
        code = output.type.tensor_type.elem_type
        if code and values[0].dtype != helper.tensor_dtype_to_np_dtype(code):
            return f"gives {values[0].dtype}"
        inferred = output.type.tensor_type.shape.dim
        for axis, extent in zip(inferred, values[0].shape, strict=False):
            if axis.HasField("dim_value") and axis.dim_value != extent:
                return f"gives the shape {values[0].shape}"
        if not agree(*values):
            return "the backends differ"
    if is_unsettled(trial):
        return None
    fault = None
    for expected in answers(trial):
        if all(map(agree, runs[0], expected)):
            return None
        fault = "differs"
    return fault


if __name__ == "__main__":
    for each in trials():
        if each.operator in (sys.argv[1:] or [each.operator]) and (found := fault_in(each)):
            print(each, found, flush=True)
