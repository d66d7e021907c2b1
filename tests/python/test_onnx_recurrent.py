"""RNN, GRU and LSTM against ONNX Runtime."""

import numpy as np
import pytest
from operator_checks import Step, floats

STEPS, BATCH, FEATURES, HIDDEN = 6, 3, 5, 19
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
LENGTHS = np.int32([6, 1, 4])


def operands(operator, directions, lengths=None):
    rows = GATES[operator] * HIDDEN
    states = [floats(directions, BATCH, HIDDEN, seed=i) for i in range(1 + (operator == "LSTM"))]
    weights = [floats(directions, rows, width) / 4 for width in (FEATURES, HIDDEN)]
    return [
        floats(STEPS, BATCH, FEATURES),
        *weights,
        floats(directions, 2 * rows),
        lengths,
        *states,
    ]


def layer(operator, *inputs, **attributes):
    return Step(
        operator, *inputs, results=2 + (operator == "LSTM"), hidden_size=HIDDEN, **attributes
    )


@pytest.mark.parametrize("lengths", [None, LENGTHS], ids=["whole", "ragged"])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("RNN", {}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.7}),
        ("LSTM", {}),
        ("LSTM", {"clip": 0.7}),
        ("LSTM", {"input_forget": 1}),
    ],
    ids=str,
)
def test_directions_and_lengths(operator, attributes, direction, lengths):
    inputs = operands(operator, 1 + (direction == "bidirectional"), lengths)
    layer(operator, *inputs, direction=direction, **attributes).matches_onnxruntime()


@pytest.mark.parametrize("operator", GATES)
def test_everything_may_be_an_input_or_left_out(operator):
    inputs = operands(operator, 1, LENGTHS)
    layer(operator, *inputs, fed=len(inputs)).matches_onnxruntime()
    layer(operator, *inputs[:3], opset=7).matches_onnxruntime()


def test_peepholes():
    inputs = [*operands("LSTM", 2, LENGTHS), floats(2, 3 * HIDDEN)]
    layer("LSTM", *inputs, direction="bidirectional").matches_onnxruntime()


@pytest.mark.parametrize(
    ("operator", "names", "alphas", "betas"),
    [
        ("RNN", ["Sigmoid", "Relu"], [0.0, 0.0], [0.0, 0.0]),
        ("GRU", ["HardSigmoid", "Elu", "Sigmoid", "ScaledTanh"], [0.3, 0.9, 0.8], [0.4, 1.2]),
        (
            "LSTM",
            ["Sigmoid", "LeakyRelu", "Tanh", "Sigmoid", "Softsign", "Affine"],
            [0.1, 0.5],
            [0.2],
        ),
    ],
)
def test_other_activations(operator, names, alphas, betas):
    attributes = {"activations": names, "activation_alpha": alphas, "activation_beta": betas}
    step = layer(operator, *operands(operator, 2), direction="bidirectional", **attributes)
    step.matches_onnxruntime()
