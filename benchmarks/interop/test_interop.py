"""Each scenario gives ONNX Runtime's results on Tercel. `make interop` runs these."""

from typing import Any

import numpy as np
import pytest

from benchmarks.interop.scenario import Scenario, all_scenarios
from benchmarks.interop.trial import ensure_files, results_of
from benchmarks.process import in_new_process

THREADS = 2


def assert_alike(ours: Any, theirs: Any, tolerance: float, where: str) -> None:
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_alike(ours[key], theirs[key], tolerance, f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for i, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            assert_alike(one, other, tolerance, f"{where}[{i}]")
    elif (expected := np.asarray(theirs)).dtype.kind == "f":
        limit = tolerance * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        np.testing.assert_allclose(ours, expected, rtol=0, atol=limit, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=where, strict=True)


@pytest.mark.parametrize("scenario", all_scenarios(), ids=lambda scenario: scenario.name)
def test_results_are_onnx_runtimes(scenario: Scenario) -> None:
    ensure_files(scenario)
    ours = in_new_process(results_of, scenario, "tercel", THREADS)
    theirs = in_new_process(results_of, scenario, "onnxruntime", THREADS)
    assert len(theirs) > 1
    assert_alike(ours, theirs, scenario.tolerance, "results")
