"""Each sample gives its own runtime's results on Tercel. `make interop` runs these."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np
import pytest

from benchmarks.formats.trial import Key, ensure_files, results_of, samples
from benchmarks.interop.test_interop import THREADS, assert_alike
from benchmarks.process import in_new_process, new_process


@pytest.fixture(scope="module")
def frameworks() -> Iterator[dict[str, Executor]]:
    """A process for each format, which starts when it is first used."""
    processes: dict[str, Executor] = {name: new_process() for name, _ in samples()}
    yield processes
    for process in processes.values():
        process.shutdown()


@pytest.mark.parametrize("key", samples(), ids="-".join)
def test_results_are_the_runtimes(key: Key, frameworks: dict[str, Executor]) -> None:
    form, sample = samples()[key]
    frameworks[form.name].submit(ensure_files, key).result()
    results = in_new_process(results_of, key, True, THREADS)
    expected = frameworks[form.name].submit(results_of, key, False, THREADS).result()
    assert expected
    for ours, theirs in zip(results, expected, strict=True):
        assert isinstance(ours, dict)
        named = theirs if isinstance(theirs, dict) else dict(zip(ours, theirs, strict=True))
        assert ours.keys() == named.keys()
        for name, x in named.items():
            if sample.steps and x.dtype.kind in "iu":
                np.testing.assert_allclose(ours[name], x, atol=sample.steps, strict=True)
            else:
                assert_alike(ours[name], x, sample.tolerance, name)
