"""Models with recorded answers, from a folder beside the checkout if there is one."""

from pathlib import Path

import numpy as np
import pytest

import tercel

CASES = Path(__file__).parents[3] / "shared" / "cases"
NAMES = sorted(model.parent.name for model in CASES.glob("*/model.onnx"))


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("name", NAMES)
def test_a_case_gives_its_recorded_outputs(name, backend):
    folder = CASES / name
    session = tercel.load(folder / "model.onnx").prepare(backend=backend)
    outputs = session.run(np.load(folder / "inputs.npz"))
    for output, expected in np.load(folder / "expected.npz").items():
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(outputs[output], expected, rtol=1e-4, atol=1e-4, strict=True)
        else:
            np.testing.assert_array_equal(outputs[output], expected, strict=True)
