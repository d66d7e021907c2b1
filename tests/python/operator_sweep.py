"""Every recipe in each version of its operator, each type, and with empty and non-finite operands.

ONNX Runtime and onnx's reference evaluator each have faults and gaps, so a result has to match one
of them. Run as a program, this tries all the trials, and lists those that match neither.
"""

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

NAMES = "float double float16 bfloat16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
TYPES = {
    f"tensor({name})": helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, name.upper()))
    for name in NAMES.split()
}
TOLERANCES = {"float64": 1e-6, "float32": 2e-5, "float16": 4e-3, "bfloat16": 3e-2}
# Which operand has the swept type, where it is not the first.
SWEPT_OPERAND = {"Where": 1, "OneHot": 2}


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
            else:
                least = -4 if self.dtype.kind == "i" else 0
                values = np.array(random.integers(least, 2 if self.dtype == bool else 5, shape))
            return values.astype(held_as or self.dtype)

        made = RECIPES[self.recipe][1](x, 0 if self.flavour == "empty" else 3, self.opset)
        return made and Step(self.operator, *made[0], opset=self.opset, fed=len(made[0]), **made[1])


def trials():
    schemas = [s for s in onnx.defs.get_all_schemas_with_history() if s.domain == ""]
    for recipe, (operator, _) in enumerate(RECIPES):
        for schema in sorted(
            (s for s in schemas if s.name == operator and not s.deprecated),
            key=lambda s: s.since_version,
        ):
            allowed = schema.inputs[SWEPT_OPERAND.get(operator, 0)].types
            for dtype in (TYPES[name] for name in TYPES if name in allowed):
                for flavour in ["plain", "empty"] + ["non-finite"] * (dtype.name in TOLERANCES):
                    trial = Trial(operator, recipe, schema.since_version, dtype, flavour)
                    if trial.step():
                        yield trial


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
    """Narrow floats may also be computed in float32, as Tercel does."""
    for held_as in [None] + [np.float32] * (trial.dtype.name in ("float16", "bfloat16")):
        for oracle in by_onnxruntime, by_reference:
            try:
                yield [np.asarray(value) for value in oracle(trial.step(held_as))]
            except Exception:  # noqa: S112
                continue


def agree(actual, expected):
    if actual.shape != expected.shape:
        return False
    if (tolerance := TOLERANCES.get(actual.dtype.name)) is None:
        return np.array_equal(actual, expected)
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
        return f"refused: {error}" if any(True for _ in answers(trial)) else None
    for output, *values in zip(model.graph.output, *runs, strict=True):
        code = output.type.tensor_type.elem_type
        if code and values[0].dtype != helper.tensor_dtype_to_np_dtype(code):
            return f"gives {values[0].dtype}"
        if not agree(*values):
            return "the backends differ"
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
