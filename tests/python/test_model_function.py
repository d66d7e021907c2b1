"""Imported models as differentiable functions, and users' functions as their operators."""

import numpy as np
import onnx
import pytest
from operator_checks import floats
from test_onnx_control import BRANCH, LOOP, parse

import tercel

LAYERS = """
g (double[N, 2] x) => (double[N, 1] y)
    <double[2, 3] w = {1, -2, 0.5, 0.25, 1, -1}, double[3] b = {0, 1, 0},
     double[3, 1] v = {1, 2, 3},
     double half = {0.5}> {
  p = Gemm(x, w, b)
  h = Tanh(p)
  q = MatMul(h, v)
  y = Mul(q, half)
}"""

SCAN = """
g (float[3] s, float[T, 3] x) => (float[T, 3] y) {
  total, y = Scan(s, x) <num_scan_inputs = 1, scan_input_directions = [1],
      body = b (float[3] sum, float[3] row) => (float[3] next, float[3] out) {
    next = Add(sum, row)
    out = Sin(next)
  }>
}"""

POSITIVES = """
g (float[N] x) => (float[?] y) {
  zero = Constant<value_float = 0.0>()
  s = Sin(x)
  kept = Greater(s, zero)
  y = Compress(s, kept)
}"""


def differences(function, x, step):
    """Of the sum of `function`, by each element of `x`."""
    bumps = step * np.eye(x.size, dtype=x.dtype).reshape(-1, *x.shape)
    slopes = [(function(x + bump) - function(x - bump)).sum() / (2 * step) for bump in bumps]
    return np.reshape(slopes, x.shape)


@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize(
    ("text", "output", "others"),
    [
        (BRANCH, "y", {"x": floats(4), "n": np.array(1)}),
        (BRANCH, "y", {"x": floats(4), "n": np.array(0)}),
        (LOOP, "all", {"x": floats(5, 4), "w": floats(4, 4) / 2, "n": np.array(4)}),
        (SCAN, "y", {"x": floats(4, 3), "s": floats(3)}),
        (POSITIVES, "y", {"x": np.float32([-2, 1, 2, 4])}),
    ],
    ids=["then", "else", "loop", "scan", "compress"],
)
def test_gradients_pass_through_control_flow(text, output, others, eager):
    model = tercel.load(parse(text))
    session = model.prepare()
    x = tercel.tensor(others["x"])
    with tercel.modes(eager=eager, record=eager):
        y = model(others | {"x": x})[output]
        gradient = tercel.grad(tercel.sum(y), x)
    np.testing.assert_allclose(y.numpy(), session.run(others)[output], atol=1e-6)
    expected = differences(lambda v: session.run(others | {"x": v})[output], others["x"], 1e-2)
    np.testing.assert_allclose(gradient.numpy(), expected, atol=2e-3)


@pytest.mark.parametrize("also_inputs", [False, True])
def test_gradients_reach_the_weights(also_inputs):
    proto = onnx.load_from_string(parse(LAYERS))
    if also_inputs:
        proto.graph.input.append(onnx.helper.make_tensor_value_info("w", 11, [2, 3]))
    model = tercel.load(proto.SerializeToString())
    feed = {"x": floats(5, 2).astype(np.float64)}
    assert list(model.weights) == ["w", "b", "v"]
    gradients = tercel.grad(tercel.sum(model(feed)["y"]), list(model.weights.values()))
    for (name, weight), gradient in zip(model.weights.items(), gradients, strict=True):
        expected = differences(
            lambda v, name=name: model.with_weights({name: v}).prepare().run(feed)["y"],
            weight.numpy(),
            1e-6,
        )
        np.testing.assert_allclose(gradient.numpy(), expected, atol=1e-7)


def test_a_model_is_fine_tuned_and_then_run():
    model = tercel.load(parse(LAYERS))
    feed = {"x": floats(32, 2).astype(np.float64)}
    target = feed["x"][:, :1] / 2
    before = model.prepare().run(feed)["y"]

    @tercel.compile
    def step(weights):
        loss = tercel.mean((model(feed, weights)["y"] - target) ** 2)
        gradients = tercel.grad(loss, list(weights.values()))
        return {k: w - 0.05 * g for (k, w), g in zip(weights.items(), gradients, strict=True)}

    weights = model.weights
    for _ in range(1000):
        weights = step(weights)
    after = model.with_weights(weights).prepare().run(feed)["y"]
    assert np.mean((after - target) ** 2) < 0.01 < np.mean((before - target) ** 2)
    np.testing.assert_array_equal(model.prepare().run(feed)["y"], before)


def test_weights_that_do_not_fit_are_refused():
    model = tercel.load(parse(LAYERS))
    with pytest.raises(tercel.Error, match='no weight "u"'):
        model.with_weights({"u": np.zeros(3)})
    with pytest.raises(tercel.Error, match=r"is float64\[2\], but the model's is float64\[3\]"):
        model({"x": np.zeros((1, 2))}, {"b": np.zeros(2)})
    with pytest.raises(tercel.Error, match='input "x" is missing'):
        model({})


VENDOR = parse("g (float[N] x) => (float[N] y) { t = local.Cube<gain = 2.0>(x) y = Neg(t) }")
CUBE = tercel.Operation(
    "cube", lambda x: x, lambda x: x**3, lambda seed, _result, x: seed * 3 * x * x
)


def test_an_operation_serves_as_an_operator():
    offset = tercel.ones((1,)) / 4
    model = tercel.load(VENDOR, operators={"local.Cube": lambda x, gain: CUBE(x) * gain + offset})
    session = model.prepare()
    for x in (floats(3), floats(3, seed=1), floats(50)):
        np.testing.assert_allclose(session.run({"x": x})["y"], -(2 * x**3 + 0.25), 1e-5, 1e-6)
    source = tercel.tensor(x)
    gradient = tercel.grad(model({"x": source})["y"], source)
    np.testing.assert_allclose(gradient.numpy(), -6 * x**2, 1e-5)


def test_an_operator_cannot_bake_its_first_input_into_the_plan():
    model = tercel.load(VENDOR, operators={"local.Cube": lambda x, gain: x * gain * float(x[0])})
    with pytest.raises(tercel.Error, match="placeholder"):
        model.prepare().run({"x": floats(3)})
