"""Boxes, sampling between pixels, and unpooling, against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from operator_checks import BACKENDS, Step, expect, floats, longs, node
from small_models import refusal


def boxes_in(span, *shape):
    corners = np.abs(floats(*shape, 2)) * span
    return np.concatenate([corners, corners + floats(*shape, 2, seed=1) * 3], -1)


@pytest.mark.parametrize(("span", "centered"), [(1, 0), (20, 0), (500, 0), (3, 1)])
def test_non_max_suppression(span, centered):
    boxes = boxes_in(span, 2, 900)
    boxes[:, ::50] = boxes[:, 1::50]
    boxes[:, 7::50, 2] = boxes[:, 7::50, 0]
    scores = np.round(floats(2, 3, 900), 1)
    for most, overlap, least in [(2**62, 0.3, None), (40, 0, 0.5), (1, 1, -1), (0, 0.5, None)]:
        limits = [longs(most), np.float32([overlap]), least and np.float32([least])]
        Step(
            "NonMaxSuppression", boxes, scores, *limits, fed=2, center_point_box=centered
        ).matches_onnxruntime()


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(mode):
    x = floats(2, 37, 9, 14)
    boxes = np.sort(floats(12, 2, 2) * 12 + 10, 1).reshape(12, 4)
    images = np.arange(12) % 2
    settings = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5, "mode": mode}
    for opset, samples in product([10, 16], [0, 3]):
        Step(
            "RoiAlign", x, boxes, images, fed=3, opset=opset, sampling_ratio=samples, **settings
        ).matches_onnxruntime()


def test_max_roi_pool():
    regions = np.float32(
        [[0, 1, 2, 20, 9], [1, -5, -5, 3, 40], [1, 90, 90, 99, 99], [0, 7, 7, 2, 2]]
    )
    Step(
        "MaxRoiPool", floats(2, 5, 9, 14), regions, fed=2, pooled_shape=[2, 3], spatial_scale=0.6
    ).matches_onnxruntime()


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(mode):
    for outside, corners in product(["zeros", "border", "reflection"], [0, 1]):
        settings = {"mode": mode, "padding_mode": outside, "align_corners": corners, "fed": 2}
        Step(
            "GridSample", floats(2, 37, 5, 8), floats(2, 6, 7, 2) * 1.5, **settings
        ).matches_onnxruntime(1e-4)
        if mode != "cubic":
            Step(
                "GridSample", floats(1, 2, 3, 4, 5), floats(1, 2, 6, 3, 3), **settings
            ).matches_onnxruntime()


def test_deformable_convolution():
    settings = {
        "group": 2,
        "offset_group": 3,
        "strides": [2, 1],
        "dilations": [1, 2],
        "pads": [1, 0, 1, 2],
    }
    operands = [
        floats(2, 6, 7, 6),
        floats(4, 3, 3, 2),
        floats(2, 36, 4, 6),
        floats(4),
        floats(2, 18, 4, 6),
    ]
    step = Step("DeformConv", *operands, fed=5, **settings)
    step.matches_onnxruntime()


def test_col2im():
    settings = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 2]}
    Step("Col2Im", floats(2, 18, 24), longs(7, 6), longs(3, 2), **settings).matches_onnxruntime()


@pytest.mark.parametrize("size", [(4, 6), (5, 7), (4, 3)])
def test_unpooling_puts_the_maxima_back(size):
    x = floats(2, 3, *size)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    nodes = [
        node("MaxPool", ["x"], ["maxima", "offsets"], **window),
        node("MaxUnpool", ["maxima", "offsets", "shape"], ["y"], **window),
    ]
    (maxima,) = ReferenceEvaluator(node("MaxPool", ["x"], ["y"], **window)).run(None, {"x": x})
    expect(nodes, {"x": x}, {"y": np.where(np.isin(x, maxima), x, 0)}, {"shape": longs(*x.shape)})


IMAGE, BOX = floats(1, 2, 4, 4), np.float32([[0, 0, 2, 2]])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Step("RoiAlign", IMAGE, BOX, longs(1)), "image 1"),
        (Step("RoiAlign", IMAGE, BOX * 1e30, longs(0)), "samples"),
        (Step("RoiAlign", IMAGE, BOX, longs(0, 0)), "count"),
        (Step("NonMaxSuppression", BOX[None], floats(1, 1, 2)), "count"),
        (Step("GridSample", IMAGE, floats(1, 2, 2, 3)), "grid"),
        (Step("DeformConv", IMAGE, floats(1, 2, 3, 3), floats(1, 18, 2, 3)), "offsets"),
        (Step("MaxUnpool", IMAGE, np.full(IMAGE.shape, -1), kernel_shape=[1, 1]), "out of range"),
        (Step("Col2Im", floats(1, 4, 5), longs(3, 3), longs(2, 2)), "places"),
    ],
)
def test_bad_operands_are_refused(step, words, backend):
    with refusal("bad_input", words):
        step.run(backend)
