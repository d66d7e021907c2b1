"""The ONNX standard's own cases: each must match or be refused as unsupported."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

import tercel

KINDS = ["node", "simple", "pytorch-converted", "pytorch-operator"]
# These record a result that wraps, where the standard says to saturate and ONNX Runtime does.
MISRECORDED = re.compile(r"test_qlinearmatmul_.D_int8_.*")
CASES = [
    case
    for kind in KINDS
    for case in load_model_tests(kind=kind)
    if not MISRECORDED.fullmatch(case.name)
]
FEWEST_PASSES = 1334


def tensors(folder, prefix):
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{prefix}_{i}.pb")) for i in range(count)
    ]


def check(case, backend):
    folder = Path(case.model_dir)
    model = tercel.load((folder / "model.onnx").read_bytes())
    session = model.prepare(backend=backend)
    for data in folder.glob("test_data_set_*"):
        names = [info.name for info in model.inputs]
        outputs = session.run(dict(zip(names, tensors(data, "input"), strict=True)))
        for actual, expected in zip(outputs.values(), tensors(data, "output"), strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(actual, expected)
            else:
                np.testing.assert_allclose(
                    actual.astype(np.float64), expected.astype(np.float64), case.rtol, case.atol
                )


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_every_case_matches_or_is_refused(backend):
    passes = 0
    failures = []
    for case in CASES:
        try:
            check(case, backend)
            passes += 1
        except (AssertionError, tercel.Error) as failure:
            if getattr(failure, "code", None) != "unsupported":
                failures.append(f"{case.name}: {' '.join(str(failure).split())[:300]}")
    assert not failures, "\n".join(failures)
    assert passes >= FEWEST_PASSES
