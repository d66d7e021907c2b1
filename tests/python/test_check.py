"""`check` on right plans. tests/runtime/check_test.cpp has the wrong ones."""

from pathlib import Path

import numpy as np
import pytest
from command import printed, printed_json
from command import refusal as command_refusal
from small_models import dense_input, dense_layer, model_from, refusal

import tercel

DIGITS = Path(__file__).parents[2] / "examples" / "digits"


def test_the_command_checks_given_and_made_up_inputs():
    assert "The results match the reference" in printed("check", DIGITS, "-i", DIGITS / "seven.png")
    found = printed_json("check", DIGITS, "--batch", 2)
    assert (found["plan_runs"], found["difference"]) == (1, None)
    assert found["inputs"][0]["shape"] == [2, 1, 28, 28]
    assert 0 < found["largest_error"] < 1e-4
    assert "image" in command_refusal("check", DIGITS, "--shape", "3x3")


@pytest.mark.parametrize("precision", ["native", "bf16"])
@pytest.mark.parametrize("inputs", [None, {"x": dense_input(3)}])
def test_a_right_model_passes(inputs, precision):
    result = tercel.check(tercel.load(dense_layer()), inputs, precision=precision)
    assert result
    assert (result.plan_runs, result.difference) == (1, None)
    assert str(result).startswith("The results match the reference in 1 run of a plan.")


def test_random_numbers_and_ties_are_no_difference():
    model = model_from(
        """g (float[64, 300] x) => (float[64, 300] noisy, int64[64, 1] best, float[64, 1] nothing) {
            noise = RandomNormalLike(x)
            noisy = Add(x, noise)
            sine = Sin(x)
            cosine = Cos(x)
            sine2 = Mul(sine, sine)
            cosine2 = Mul(cosine, cosine)
            ones = Add(sine2, cosine2)
            best = ArgMax<axis = 1>(ones)
            centred = MeanVarianceNormalization<axes = [1]>(x)
            last = Constant<value_ints = [1]>()
            nothing = ReduceSum(centred, last)
        }"""
    )
    result = tercel.check(tercel.load(model))
    assert result, result


def test_bad_arguments_are_refused():
    model = tercel.load(dense_layer())
    with refusal("bad_input", "model must be a tercel.Model, not str"):
        tercel.check("model.onnx")
    with refusal("bad_input", 'no input "z"'):
        tercel.check(model, {"z": np.zeros(1)})
    with refusal("bad_input", "has shape [2, 3]"):
        tercel.check(model, shapes={"x": (2, 3)})


def test_a_bad_option_is_not_put_down_to_the_inputs():
    assert "assuming" not in command_refusal("check", DIGITS, "--precision", "fp32")
