"""The ONNX standard's own cases: each must match, or be refused by name as unsupported.

As a program, this lists the cases that do not pass and why:

    python tests/python/test_onnx_backend.py [PATTERN] [--backend reference] [--device opencl]
"""

import argparse
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

import tercel
import tercel.backend

KINDS = ["node", "simple", "pytorch-converted", "pytorch-operator"]
CASES = [case for kind in KINDS for case in load_model_tests(kind=kind)]
# The 12 cases of the operators that draw random numbers count neither way. Where the draws decide
# the result, only its type and shape can be checked.
RANDOM = re.compile(r"test_(bernoulli|training_dropout).*")
DRAWS_NOTHING = re.compile(r".*_zero_ratio.*")
# These record a result that wraps, where the standard says to saturate and ONNX Runtime does. They
# never count as passes, and must differ from their records only where Tercel saturated.
MISRECORDED = re.compile(r"test_qlinearmatmul_.D_int8_.*")
# Nor do these. The first records rounding noise of 2e-7 where the transform is exactly 0.
NOISY = re.compile(r"test_dft_inverse.*")
# The second was computed with an attribute that its model lacks, and has to match once it has it.
FORGOTTEN = {"test_adam_multiple": helper.make_attribute("epsilon", 1e-2)}
DETERMINISTIC = 1806
FEWEST_PASSES = 1786


def read_value(path, declared):
    proto, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
        "map_type": (onnx.MapProto, numpy_helper.to_dict),
    }[declared.type.WhichOneof("value")]
    return convert(proto.FromString(path.read_bytes()))


def read_values(folder, prefix, declared):
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    return [read_value(folder / f"{prefix}_{i}.pb", declared[i]) for i in range(count)]


def assert_matches(actual, expected, case):
    assert type(actual) is type(expected), f"{type(actual)} is not {type(expected)}"
    if isinstance(expected, list):
        assert len(actual) == len(expected), f"{len(actual)} values, not {len(expected)}"
        for pair in zip(actual, expected, strict=True):
            assert_matches(*pair, case)
    elif expected is not None:
        forms = [f"{each.dtype}{list(each.shape)}" for each in (actual, expected)]
        assert forms[0] == forms[1], " is not ".join(forms)
        if RANDOM.fullmatch(case.name) and not DRAWS_NOTHING.fullmatch(case.name):
            return
        if MISRECORDED.fullmatch(case.name):
            assert np.isin(actual[actual != expected], [-128, 127]).all()
        elif expected.dtype.kind in "biuO":
            np.testing.assert_array_equal(actual, expected)
        else:
            if NOISY.fullmatch(case.name):
                expected = np.where(np.abs(expected) < 2e-7, 0, expected)
            np.testing.assert_allclose(
                actual.astype(np.float64), expected.astype(np.float64), case.rtol, case.atol
            )


def check(case, backend, device):
    folder = Path(case.model_dir)
    model = onnx.load(folder / "model.onnx")
    if case.name in FORGOTTEN:
        model.graph.node[0].attribute.append(FORGOTTEN[case.name])
    prepared = tercel.backend.prepare(model, device, backend=backend)
    weights = {weight.name for weight in model.graph.initializer}
    inputs = [info for info in model.graph.input if info.name not in weights]
    data_sets = list(folder.glob("test_data_set_*"))
    assert data_sets
    for data in data_sets:
        outputs = prepared.run(read_values(data, "input", inputs))
        assert_matches(list(outputs), read_values(data, "output", model.graph.output), case)


def names_its_cause(refusal, case):
    """Whether it names a type, or one of the operators in the case's model or in its subgraphs."""
    text = onnx.printer.to_text(onnx.load(Path(case.model_dir, "model.onnx")))
    operators = set(re.findall(r"= (?:[\w.]+\.)?(\w+) [<(]", text))
    return "element type" in str(refusal) or operators & set(re.findall(r"\w+", str(refusal)))


def verdict(case, backend, device="cpu"):
    """One of "passed", "uncounted", "refused" and "WRONG", and the reason."""
    try:
        check(case, backend, device)
    except (AssertionError, RuntimeError) as failure:
        refused = getattr(failure, "code", None) == "unsupported" and names_its_cause(failure, case)
        return "refused" if refused else "WRONG", " ".join(str(failure).split())[:300]
    if RANDOM.fullmatch(case.name):
        return "uncounted", "it is random"
    if MISRECORDED.fullmatch(case.name):
        return "uncounted", "its record wraps"
    if NOISY.fullmatch(case.name) or case.name in FORGOTTEN:
        return "uncounted", "its record is flawed"
    return "passed", ""


@pytest.mark.parametrize(
    ("backend", "device"),
    [
        ("reference", "cpu"),
        ("native", "cpu"),
        pytest.param("native", "opencl", marks=pytest.mark.opencl),
    ],
)
def test_every_case_matches_or_is_refused(backend, device):
    verdicts = [(case.name, *verdict(case, backend, device)) for case in CASES]
    wrong = [f"{name}: {reason}" for name, outcome, reason in verdicts if outcome == "WRONG"]
    assert not wrong, "\n".join(wrong)
    assert sum(not RANDOM.fullmatch(case.name) for case in CASES) == DETERMINISTIC
    assert sum(outcome == "passed" for _, outcome, _ in verdicts) >= FEWEST_PASSES
    assert FEWEST_PASSES / DETERMINISTIC >= 0.97


# A kernel takes PoCL a good part of a second to compile, so the whole list has a target of its own.
@pytest.mark.parametrize("case", CASES[::60], ids=lambda case: case.name)
def test_a_sample_fares_on_opencl_as_on_the_cpu(case):
    assert verdict(case, "native", "opencl") == verdict(case, "native")


def test_one_node_runs_and_its_results_have_names():
    x = np.array([[3, 1, 2]], np.float32)
    node = helper.make_node("TopK", ["x", "k"], ["top/values", "positions"])
    outputs = tercel.backend.run_node(node, [x, np.array([2])])
    assert outputs["top/values"].tolist() == [[3, 2]]
    assert outputs[1].tolist() == outputs.positions.tolist() == [[0, 2]]


def test_one_node_runs_as_of_an_older_operator_set():
    node = helper.make_node("Clip", ["x"], ["y"], max=1.0)
    (y,) = tercel.backend.run_node(node, np.array([0, 2], np.float32), opset_version=6)
    assert y.tolist() == [0, 1]


def test_the_backend_says_what_it_has():
    assert tercel.backend.supports_device("CPU")
    assert tercel.backend.supports_device("OPENCL")
    assert not tercel.backend.supports_device("TPU")
    header = '<ir_version: 8, opset_import: ["": 17, "vendor": 1]> g (float x) => (float y)'
    known, unknown = (
        onnx.parser.parse_model(f"{header} {{ y = {op}(x) }}") for op in ("Neg", "vendor.Foo")
    )
    assert tercel.backend.is_compatible(known)
    assert not tercel.backend.is_compatible(unknown)
    assert tercel.backend.run_model(known, {"x": np.float32(2)}).y == -2
    with pytest.raises(tercel.Error, match=r"0 inputs were given, but the model takes \['x'\]"):
        tercel.backend.run_model(known, [])


def main():
    parser = argparse.ArgumentParser(description="Lists the cases that do not pass, and why.")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--backend", choices=["native", "reference"], default="native")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    counts = dict.fromkeys(["passed", "uncounted", "refused", "WRONG"], 0)
    for case in CASES:
        if re.search(arguments.pattern, case.name):
            outcome, reason = verdict(case, arguments.backend, arguments.device)
            counts[outcome] += 1
            if outcome != "passed":
                print(f"{outcome:9} {case.name}: {reason}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))


if __name__ == "__main__":
    main()
