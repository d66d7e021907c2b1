"""Convolutions, pools and resizing over many attributes, against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest
from operator_checks import Step, floats, longs

SEEDS = range(40)


def random_window(random, largest_pad=None):
    """Spatial extents, and attributes for a window that fits in them."""
    rank = random.integers(1, 4)
    sizes, strides, dilations = (random.integers(1, most, rank) for most in (5, 4, 3))
    pads = random.integers(0, largest_pad or np.tile(sizes, 2), 2 * rank)
    extents = (sizes - 1) * dilations + random.integers(2, 7, rank)
    lists = {"kernel_shape": sizes, "strides": strides, "dilations": dilations, "pads": pads}
    return extents.tolist(), {name: values.tolist() for name, values in lists.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_conv(seed):
    extents, window = random_window(np.random.default_rng(seed), largest_pad=4)
    weights = floats(6, 6 // (group := 1 + seed % 3), *window["kernel_shape"]) / 4
    step = Step("Conv", floats(2, 6, *extents), weights, floats(6), group=group, **window)
    step.matches_onnxruntime()


@pytest.mark.parametrize("seed", SEEDS)
def test_conv_transpose(seed):
    random = np.random.default_rng(seed)
    extents, window = random_window(random)
    window["output_padding"] = random.integers(0, window["strides"]).tolist()
    group = 1 + seed % 2
    operands = floats(2, 4, *extents), floats(4, 3, *window["kernel_shape"]), floats(3 * group)
    Step("ConvTranspose", *operands, group=group, **window).matches_onnxruntime()


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose", "MaxPool", "AveragePool", "LpPool"])
def test_automatic_padding(operator, auto_pad):
    weights = [floats(3, 3, 4, 3)] if operator.startswith("Conv") else []
    window = {"kernel_shape": [4, 3], "strides": [3, 2], "auto_pad": auto_pad}
    Step(operator, floats(1, 3, 9, 8), *weights, **window).matches_onnxruntime()


@pytest.mark.parametrize("opset", [10, 11])
@pytest.mark.parametrize("shape", [[9, 8], [10, 9], [11, 7]])
def test_conv_transpose_to_a_stated_shape(shape, opset):
    operands = floats(1, 2, 5, 4), floats(2, 3, 3, 3)
    step = Step("ConvTranspose", *operands, opset=opset, strides=[2, 2], output_shape=shape)
    step.matches_onnxruntime()


@pytest.mark.parametrize("seed", SEEDS)
def test_pools(seed):
    extents, window = random_window(np.random.default_rng(seed))
    window["ceil_mode"] = seed % 2
    x = floats(2, 3, *extents)
    ties = np.round(x)
    Step("MaxPool", ties, results=2, storage_order=seed // 2 % 2, **window).matches_onnxruntime()
    Step("AveragePool", x, count_include_pad=seed // 2 % 2, **window).matches_onnxruntime()
    Step("LpPool", x, p=1 + seed % 3, **window).matches_onnxruntime()


FILTERS = [
    *({"nearest_mode": m} for m in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    {"mode": "linear"},
    {"mode": "cubic"},
    {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
    {"mode": "linear", "antialias": 1},
    {"mode": "cubic", "antialias": 1},
]
ALIGNMENTS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]


@pytest.mark.parametrize("options", FILTERS, ids=str)
def test_resize(options):
    x = floats(1, 2, 9, 12)
    for alignment, size in product([*ALIGNMENTS, "align_corners"], [(18, 5), (4, 29), (1, 3)]):
        attributes = {"coordinate_transformation_mode": alignment, **options}
        Step("Resize", x, None, None, longs(1, 2, *size), **attributes).matches_onnxruntime()
    # ONNX Runtime's symmetric positions miss exact ties when the scale is not exact in binary.
    inexact = product(["half_pixel", "asymmetric"], [(1 / 3, 0.6)])
    for alignment, scales in [*product(ALIGNMENTS, [(2, 3), (1.37, 0.25)]), *inexact]:
        attributes = {"coordinate_transformation_mode": alignment, **options}
        Step("Resize", x, None, np.float32([1, 1, *scales]), **attributes).matches_onnxruntime()


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resizing_in_old_opsets(mode):
    x = floats(1, 2, 5, 7)
    Step("Upsample", x, opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5]).matches_onnxruntime()
    Step("Upsample", x, np.float32([1, 1, 3, 2]), opset=9, mode=mode).matches_onnxruntime()
    Step("Resize", x, np.float32([1, 1, 0.6, 2.5]), opset=10, mode=mode).matches_onnxruntime()
    nothing = np.float32([])
    Step(
        "Resize", x, nothing, nothing, longs(1, 2, 8, 3), opset=11, mode=mode
    ).matches_onnxruntime()
