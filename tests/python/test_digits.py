"""The demo's model."""

from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

import tercel

DIGITS = Path(__file__).parents[2] / "examples" / "digits"


def test_the_sample_is_a_seven_in_either_polarity():
    picture = Image.open(DIGITS / "seven.png").convert("L").resize((28, 28))
    pixels = np.asarray(picture, np.float32) / 255
    inputs = {"image": np.stack([pixels, 1 - pixels])[:, np.newaxis]}

    probabilities = tercel.load(DIGITS).prepare().run(inputs)["probabilities"]
    assert probabilities.argmax(axis=1).tolist() == [7, 7]
    (expected,) = onnxruntime.InferenceSession(DIGITS / "model.onnx").run(None, inputs)
    np.testing.assert_allclose(probabilities, expected, rtol=1e-4)
