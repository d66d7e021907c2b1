"""A seeded part of the sweep in operator_sweep.py, and cases that it does not settle."""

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


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("is_sorted", [0, 1])
def test_unique_slices(axis, is_sorted):
    x = np.float32(np.random.default_rng(0).integers(-1, 1, (9, 2, 9)))[:, :, [0, 1, 2, 1, 0]]
    x = np.concatenate([x, x[::2]])
    Step("Unique", x, axis=axis, sorted=is_sorted, results=4).matches_onnxruntime()


def test_unique_takes_all_nans_as_one_and_both_zeros():
    step = Step("Unique", np.float32([np.nan, 0, -np.nan, -0.0, -1]), results=4)
    step.gives(np.float32([-1, 0, np.nan]), longs(4, 1, 0), longs(2, 1, 2, 1, 0), longs(1, 2, 2))


def test_crop_by_scales_that_give_whole_lengths():
    crop = np.float32([0, 0, 0.2, 0.3, 1, 1, 0.9, 1.2])
    settings = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    x = floats(1, 2, 6, 4)
    Step("Resize", x, crop, np.float32([1, 1, 0.5, 1.5]), **settings).matches_onnxruntime()
