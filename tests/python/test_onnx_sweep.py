"""A seeded part of the sweep in operator_sweep.py, and the faults that the whole of it has found."""

import random
from itertools import groupby

import numpy as np
import pytest
from operator_checks import Step, expect, floats, longs, node
from operator_sweep import fault_in, trials


def test_some_trials_of_each_recipe():
    chooser = random.Random(0)
    groups = [list(group) for _, group in groupby(trials(), lambda trial: trial.recipe)]
    chosen = [trial for group in groups for trial in chooser.sample(group, min(3, len(group)))]
    assert len(chosen) > 700
    assert not [f"{trial}: {fault}" for trial in chosen if (fault := fault_in(trial))]


def test_nan_is_not_above_a_threshold():
    Step("ThresholdedRelu", np.float32([np.nan, 2])).gives(np.float32([0, 2]))


def test_erf_of_integers():
    Step("Erf", np.int32([-9, -1, 0, 9]), opset=9).gives(np.int32([-1, 0, 0, 1]))


def test_clip_attributes_default_to_the_limits_of_float32():
    Step("Clip", np.float64([1e300]), opset=6).gives(np.float64([np.finfo(np.float32).max]))


@pytest.mark.parametrize("source", [(2, 3, 1, 1), (3, 1, 1), (2, 3, 5, 1), (1, 3, 1, 6), ()])
@pytest.mark.parametrize("target", [(2, 3, 5, 6), (2, 3, 1, 6), (2, 3, 5, 1)])
def test_elements_at_expanded_indices(source, target):
    shape = np.broadcast_shapes(source, target)
    x, updates = floats(2, 4, 5, 6), floats(*shape)
    picks = np.random.default_rng(0).integers(-4, 4, source)
    points = list(np.indices(shape))
    points[1] = np.broadcast_to(picks, shape)
    sums = x.copy()
    np.add.at(sums, tuple(points), updates)
    nodes = [
        node("Expand", ["picks", "shape"], ["indices"]),
        node("GatherElements", ["x", "indices"], ["taken"], axis=1),
        node("ScatterElements", ["x", "indices", "updates"], ["sums"], axis=1, reduction="add"),
    ]
    inputs = {"x": x, "picks": np.asarray(picks), "updates": updates}
    expect(nodes, inputs, {"taken": x[tuple(points)], "sums": sums}, {"shape": longs(*shape)})
