"""Single layers: (kind, operands, attributes). See `Graph.layer`.

With `by_reference`, the CPU plugin fails or departs from the specification, so the expected results
are those of OpenVINO's reference implementation. With `outputs`, only that many are compared.
"""

from itertools import product

import numpy as np
from openvino_models import Fed, fed, floats, random, whole

CASES = []


def case(kind, *operands, **attributes):
    CASES.append((kind, operands, attributes))


def truths(*shape):
    return Fed(random.random(shape) < 0.5)


def i32(values):
    return np.array(values, np.int32)


NONE = np.zeros(0, np.int64)

# Functions of one element

for kind in (
    *("Abs", "Asinh", "Atan", "Ceiling", "Cos", "Cosh", "Erf", "Exp", "Floor", "Negative", "Sign"),
    *("Sin", "Sinh", "HSigmoid", "HSwish", "Mish", "Relu", "Sigmoid", "SoftPlus", "SoftSign"),
    *("Swish", "Tanh", "Gelu-2", "Identity"),
):
    case(kind, fed(3, 7, low=-4, high=4))
for kind in ("Acos", "Asin", "Atanh", "Tan"):
    case(kind, fed(9, low=-0.9, high=0.9))
for kind in ("Acosh", "Log", "Sqrt"):
    case(kind, fed(9, low=1, high=9))
for kind in ("Abs", "Negative", "Sign", "Relu", "Floor", "BitwiseNot"):
    case(kind, whole(9))
for mode in ("half_to_even", "half_away_from_zero"):
    case("Round", Fed(np.arange(-12, 12, dtype=np.float32) / 4), mode=mode)
SPECIAL = Fed(np.array([0, 1, np.inf, -np.inf, np.nan], np.float32))
case("IsNaN", SPECIAL)
case("IsFinite", SPECIAL)
for below, above in product((False, True), repeat=2):
    case("IsInf", SPECIAL, detect_negative=below, detect_positive=above)
case("LogicalNot", truths(9))
case("Clamp", fed(20), min=-0.5, max=1.25)
case("Clamp", whole(20), min=-2.5, max=3.5)
case("Elu", fed(20), alpha=0.7)
case("Selu", fed(20), [1.6], [1.05])
case("Gelu", fed(20), approximation_mode="TANH")
case("Gelu", fed(20), approximation_mode="ERF")
case("HardSigmoid", fed(20), 0.4, 0.6)
case("Swish", fed(20), 1.7)
for slope in ([0.1], floats(3), floats(4), floats(3, 1, 1)):
    case("PRelu", fed(2, 3, 3, 4), slope)
for kind, axis in (("Softmax-1", 1), ("Softmax", -1), ("LogSoftmax", 0)):
    case(kind, fed(2, 3, 4), axis=axis)
for dtype in ("i32", "i64", "boolean", "f16", "i8"):
    case("Convert", fed(12, low=-9, high=9), destination_type=dtype)
case("Convert", whole(12, low=0, dtype=np.uint8), destination_type="f32")
case("ConvertLike", whole(5), fed(1))

# Of two and three

for kind in (
    *("Add", "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "SquaredDifference", "Mod"),
    *("FloorMod", "Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"),
):
    case(kind, fed(2, 1, 5), floats(1, 3, 1, low=0.5))
    case(kind, whole(4, 6), Fed(i32([-4, -3, -1, 1, 2, 5])))
for floors in (False, True):
    case("Divide", whole(20).value, i32([-4]), m_pythondiv=floors)
case("Power", fed(9, low=0.1), fed(9))
case("Power", fed(9), [2.0])
case("Subtract", floats(1, 1, 1), fed(5))
for kind in ("LogicalAnd", "LogicalOr", "LogicalXor", "BitwiseXor"):
    case(kind, truths(4, 1), truths(5))
for kind in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseLeftShift", "BitwiseRightShift"):
    case(kind, whole(20, low=-99, high=99), whole(20, low=0, high=6))
case("Select", truths(3, 1), fed(3, 4), floats(4))

# Reductions

for kind in ("Sum", "Mean", "Prod", "Max", "Min", "L1", "L2"):
    case(f"Reduce{kind}", fed(2, 3, 4), [-1, 0], keep_dims=True)
    case(f"Reduce{kind}", fed(2, 3, 4), 1, keep_dims=False)
case("ReduceSum", fed(2, 3), NONE, keep_dims=False, by_reference=True)
case("ReduceProd", whole(3), [0], keep_dims=False)
for kind in ("ReduceLogicalAnd", "ReduceLogicalOr"):
    case(kind, truths(9, 2), [1], keep_dims=False)
for exclusive, reverse in product((False, True), repeat=2):
    case("CumSum", fed(3, 4), -1, exclusive=exclusive, reverse=reverse)
for mode, order in product(("max", "min"), ("value", "index")):
    case("TopK", fed(2, 9, 3), 4, axis=1, mode=mode, sort=order, index_element_type="i64")
case("TopK-1", fed(2, 3), 2, axis=-1, mode="max", sort="value")

# Normalization

STATISTICS = floats(3), floats(3), floats(3), floats(3, low=0.1)
case("BatchNormInference", fed(2, 3, 4), *STATISTICS, epsilon=0.01)
case("BatchNormInference-1", *STATISTICS[:2], fed(2, 3, 4), *STATISTICS[2:], epsilon=0.01)
case("GroupNormalization", fed(2, 6, 3, 2), floats(6), floats(6), num_groups=2, epsilon=0.01)
for axes, where in product(([-1], [2, 3], [1]), ("INSIDE_SQRT", "OUTSIDE_SQRT")):
    case("MVN", fed(2, 3, 4, 5), axes, eps=0.1, normalize_variance=True, eps_mode=where)
case("MVN", fed(2, 3, 4), [1], eps=0.1, normalize_variance=False, eps_mode="INSIDE_SQRT")
for across in (False, True):
    case("MVN-2", fed(2, 3, 4, 5), eps=0.1, normalize_variance=True, across_channels=across)
for axes, mode in product(([1], [1, 2, 3], [-1]), ("add", "max")):
    case("NormalizeL2", fed(2, 3, 2, 2), axes, eps=2.0, eps_mode=mode)
case("GRN", fed(2, 3, 2, 2), bias=0.1)
for axes in ([1], [2, 3]):
    case("LRN", fed(1, 7, 4, 5), axes, alpha=0.4, beta=0.75, bias=2.0, size=3)

# Products

for (a, b), (ta, tb) in product(
    (((3, 3), (3, 3)), ((2, 1, 3, 3), (4, 3, 3)), ((3,), (2, 3, 3)), ((3, 3), (3,))),
    ((False, True), (True, False)),
):
    case("MatMul", fed(*a), floats(*b), transpose_a=ta, transpose_b=tb)
case("Einsum", fed(2, 3, 4), fed(4, 5), equation="...ij,jk->...ki")
HEADS = fed(2, 3, 4, 8), fed(2, 3, 6, 8), fed(2, 3, 6, 8)
SOME_SEEN = Fed(np.tri(4, 6, 1, dtype=bool))
ONE_BLIND = Fed(np.tri(4, 6, -1, dtype=bool))
for more in ((), (fed(2, 1, 4, 6),), (SOME_SEEN,), (ONE_BLIND,), (0.0, 0.3), (fed(4, 6), fed())):
    case("ScaledDotProductAttention", *HEADS, *more, causal=False)
case("ScaledDotProductAttention", *(fed(2, 4, 8) for _ in range(3)), causal=True)
case("ScaledDotProductAttention", *HEADS, fed(4, 6), 0.3, fed(1, 3, 1, 1), causal=False)

# Windows

PADS = {"pads_begin": [1, 0], "pads_end": [2, 1]}
for auto_pad in ("explicit", "valid", "same_upper", "same_lower"):
    window = {"strides": [2, 1], "dilations": [1, 2], "auto_pad": auto_pad, **PADS}
    case("Convolution", fed(2, 4, 8, 7), floats(5, 4, 3, 2), **window)
    case("GroupConvolution", fed(1, 4, 8, 7), floats(2, 3, 2, 3, 2), **window)
    case("ConvolutionBackpropData", fed(1, 4, 5, 6), floats(4, 3, 3, 2), **window)
    case("GroupConvolutionBackpropData", fed(1, 4, 5, 6), floats(2, 2, 3, 3, 2), **window)
    if auto_pad.startswith("same"):
        case("ConvolutionBackpropData", fed(1, 4, 5, 6), floats(4, 3, 3, 2), [10, 7], **window)
    for rounding in ("floor", "ceil", "ceil_torch"):
        pool = {"kernel": [3, 2], "strides": [2, 3], "rounding_type": rounding, **PADS}
        pool["auto_pad"] = auto_pad
        outputs = 1 if rounding == "ceil" else 2  # a place beyond the input has no index
        for width in (8, 9):
            case("MaxPool", fed(2, 3, 9, width), dilations=[1, 1], axis=0, outputs=outputs, **pool)
        for excludes in (False, True):
            case("AvgPool-14", fed(1, 2, 8, 8), **pool, **{"exclude-pad": excludes})
for rank in (1, 3):
    ones = dict.fromkeys(("strides", "dilations", "pads_begin", "pads_end"), [1] * rank)
    case("Convolution", fed(1, 2, *[4] * rank), floats(3, 2, *[2] * rank), **ones)
    case("MaxPool-8", fed(2, 2, *[4] * rank), kernel=[3] * rank, axis=2, **ones)
PLAIN = {"strides": [2, 2], "dilations": [1, 1], **PADS}
case("ConvolutionBackpropData", fed(1, 2, 4, 4), floats(2, 3, 3, 3), output_padding=[1, 1], **PLAIN)
case("MaxPool-1", fed(1, 2, 6, 6), kernel=[3, 3], strides=[2, 2], rounding_type="ceil", **PADS)
case(
    "AvgPool", fed(1, 2, 8, 8), kernel=[3, 2], **PLAIN | {"dilations": [2, 2], "exclude-pad": True}
)
for mask in ((), (fed(1, 18, 3, 2),)):
    operands = fed(1, 4, 5, 5), fed(1, 36, 3, 2), floats(2, 4, 3, 3), *mask
    settings = {"group": 1, "deformable_group": 2, "bilinear_interpolation_pad": True}
    case("DeformableConvolution", *operands, **settings, **PLAIN)
case("AdaptiveAvgPool", fed(2, 3, 7, 6), [3, 2])
case("AdaptiveMaxPool", fed(2, 3, 7, 6), [3, 2], index_element_type="i32", outputs=1)
for auto_pad in ("valid", "same_upper", "same_lower"):
    patches = {"sizes": [3, 2], "strides": [2, 3], "rates": [1, 2], "auto_pad": auto_pad}
    case("ExtractImagePatches", fed(2, 3, 8, 8), **patches)
case("Col2Im", fed(2, 8, 12), [5, 6], [2, 2], **PLAIN)

# Shapes

case("ShapeOf", fed(2, 3), output_type="i32")
case("ShapeOf-1", fed(2, 3))
case("Reshape", fed(2, 3, 4), [0, -1, 2], special_zero=True)
case("Reshape", fed(0, 3, 4), [0, -1], special_zero=True)
case("Reshape", fed(2, 0), [0, 5], special_zero=False)
for axes in ((), ([0, -2],), (2,)):
    case("Squeeze", fed(1, 3, 1, 2), *axes)
case("Squeeze-1", fed(1, 3, 1, 2), [0, 1])
case("Unsqueeze", fed(3, 2), [-1, 1])
case("Unsqueeze", fed(), 0)
for order in ([2, 0, 1], NONE):
    case("Transpose", fed(2, 3, 4), order)
case("Broadcast", fed(3, 1), [2, 3, 4], mode="numpy")
case("Broadcast", fed(3, 1), [2, 1, 4], mode="bidirectional")
case("Broadcast", fed(2, 4), [2, 3, 4], [0, 2], mode="explicit")
case("Broadcast-1", fed(3, 1), [2, 3, 4], [0], mode="numpy")
case("Split", fed(2, 6), -1, num_splits=3)
case("VariadicSplit", fed(7, 2), 0, [2, -1, 1])
case("Concat", fed(2, 1), floats(2, 3), fed(2, 0), axis=-1)
for repeats in ([2], [2, 1, 3]):
    case("Tile", fed(2, 3), repeats)
case("Slice", fed(5, 6), [1, -2], [2**63 - 1, -(2**63)], [2, -1])
case("Slice", fed(5, 6), [4], [2], [1], [-1])
case("Slice", fed(5, 6), Fed(np.array([1])), Fed(np.array([4])), [1], [1])
case("SliceScatter", fed(5, 6), fed(5, 2), [4], [0], [-2], [1])
case("SliceScatter", fed(5, 6), fed(2, 6), [1], [3], [1], [0])
MASKS = ("begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask")
for masks in (
    {},
    {"begin_mask": [1, 0, 1], "end_mask": [0, 1, 0]},
    {"new_axis_mask": [0, 1, 0]},
    {"shrink_axis_mask": [1, 0, 1]},
    {"ellipsis_mask": [0, 1, 0]},
):
    key = [1, 0, -1], [3, 4, 0], [1, 2, -1]
    case("StridedSlice", fed(4, 5, 3, 4), *key, **dict.fromkeys(MASKS, (0, 0, 0)) | masks)

# Rearrangement

for mode in ("constant", "edge", "reflect", "symmetric"):
    case("Pad-1", fed(3, 4), [2, 0], [1, 3], pad_mode=mode)
    case("Pad", fed(4, 5), [-1, 2], [1, -1], pad_mode=mode)
case("Pad", fed(3, 4), [2, 0], [1, 3], 1.5, pad_mode="constant")
case("Roll", fed(3, 4), [1, -6, 1], [0, -1, 0])
case("Roll", fed(3, 4), 2, 1)
case("Reverse-1", fed(3, 4), [1], mode="index")
case("Reverse-1", fed(3, 4), [True, False], mode="mask")
case("ReverseSequence", fed(4, 3, 2), Fed(i32([4, 1, 3])), batch_axis=1, seq_axis=0)
for mode in ("blocks_first", "depth_first"):
    case("DepthToSpace", fed(2, 12, 2, 3), block_size=2, mode=mode)
    case("SpaceToDepth", fed(2, 3, 4, 2, 6), block_size=2, mode=mode)
case("SpaceToBatch", fed(2, 3, 5, 4), [1, 1, 2, 3], [0, 0, 1, 0], [0, 0, 0, 2])
case("BatchToSpace", fed(12, 3, 2, 2), [1, 1, 2, 3], [0, 0, 1, 0], [0, 0, 0, 2])
case("ShuffleChannels", fed(2, 6, 2, 2), axis=1, group=3)
case("ReorgYolo", fed(2, 8, 4, 6), stride=[2, 2])

# Indexing

for kind, axis in (("Gather-1", 0), ("Gather", -1)):
    case(kind, fed(4, 3, 4), whole(2, 3, low=0, high=4), axis)
case("Gather", fed(4, 3), Fed(np.array(-1)), [0])
for axis, batch in ((1, 1), (2, 1), (2, -1)):
    case("Gather", fed(2, 4, 4), whole(2, 3, low=-4, high=4), axis, batch_dims=batch)
case("GatherElements", fed(3, 4), whole(3, 2, low=0, high=4), axis=1)
for kind, batch in product(("GatherND-5", "GatherND"), (0, 2)):
    case(kind, fed(3, 3, 3, 2), whole(3, 3, 1, low=0, high=3), batch_dims=batch)
case("ScatterUpdate", fed(2, 5, 3), [[4, 0], [1, 2]], fed(2, 2, 2, 3), 1)
case("ScatterNDUpdate-4", fed(3, 4, 2), [[2, 1], [0, 3]], fed(2, 2))
for how in ("sum", "sub", "prod", "min", "max"):
    case("ScatterNDUpdate", fed(3, 2), [[2], [-1], [0]], fed(3, 2), reduction=how)
case("ScatterElementsUpdate-3", fed(2, 4), [[3, 0], [1, 2]], fed(2, 2), 1)
for how, counts in product(("sum", "prod", "min", "max", "mean"), (False, True)):
    operands = fed(2, 4), [[3, 3, 0], [1, -3, 1]], fed(2, 3), -1
    case("ScatterElementsUpdate", *operands, reduction=how, use_init_val=counts)
case("NonZero", whole(3, 4, low=0, high=2), output_type="i32")
for is_sorted, axis in product((False, True), ((), (0,))):
    case("Unique", whole(9, 2, low=0, high=2), *axis, sorted=is_sorted)
for right in (False, True):
    case("Bucketize", whole(3, 9), i32([-3, 0, 4]), with_right_bound=right, output_type="i32")
    case("SearchSorted", i32([-3, 0, 0, 4]), whole(3, 9), right_mode=right)
    case("SearchSorted", i32([[-3, 0], [1, 4]]), whole(2, 9), right_mode=right)
BAG = fed(5, 3), Fed(i32([0, 2, 4, 4, 1]))
case("EmbeddingBagOffsetsSum-3", *BAG, i32([0, 2, 2]), i32(3), fed(5))
case("EmbeddingBagOffsets", *BAG, i32([0, 2, 2]), reduction="mean")
case("EmbeddingSegmentsSum", *BAG, i32([0, 0, 2, 2, 2]), i32(4), i32(1), fed(5))
case("EmbeddingBagPackedSum-3", fed(5, 3), whole(2, 4, low=0, high=5), fed(2, 4))
case("EmbeddingBagPacked", fed(5, 3), whole(2, 4, low=0, high=5), reduction="mean")
for fill, count in product(("ZERO", "LOWEST"), ((), (i32(3),))):
    case("SegmentMax", fed(5, 3), i32([0, 0, 2, 2, 3]), *count, fill_mode=fill)

# Sources

case("Range-1", Fed(i32(9)), i32(-2), i32(-3))
case("Range", fed(low=0), 7, 0.75, output_type="f32")
case("Range", fed(low=0), 7.5, 2, output_type="i64", by_reference=True)
case("Eye", Fed(i32(3)), i32(4), i32(-1), i32([2]), output_type="f32")
case("OneHot-1", whole(2, 3, low=0, high=6), 4, 2.0, -1.0, axis=1)
case("OneHot", whole(9, low=-4, high=4), 4, 2.0, -1.0, axis=-1, negative_indices_mode="normalize")

# Images

IMAGE = fed(1, 2, 5, 8)
for mode, alignment in product(
    ("nearest", "linear", "linear_onnx", "cubic"),
    ("half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn", "align_corners"),
):
    how = {"mode": mode, "coordinate_transformation_mode": alignment}
    case("Interpolate", IMAGE, [12, 5], [2, 3], shape_calculation_mode="sizes", **how)
for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple"):
    how = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric"}
    how |= {"nearest_mode": rounding, "shape_calculation_mode": "scales"}
    case("Interpolate-4", IMAGE, [10, 3], [2.0, 0.4], [2, 3], **how)
for mode, sizes in product(("linear", "bilinear_pillow", "bicubic_pillow"), ([3, 3], [9, 3])):
    how = {"mode": mode, "antialias": True, "cube_coeff": -0.5, "shape_calculation_mode": "sizes"}
    if mode == "linear":
        case("Interpolate-4", IMAGE, [3, 3], [1.0, 1.0], [2, 3], by_reference=True, **how)
    else:
        case("Interpolate", IMAGE, sizes, [2, 3], **how)
how = {"mode": "linear_onnx", "shape_calculation_mode": "scales"}
case("Interpolate", IMAGE, [1.0, 1.0, 1.7, 1 / 3], pads_begin=[0, 0, 1, 1], **how)
case("Interpolate", fed(1, 5, 8, 2), [2.0, 1.5], [1, 2], **how)
for mode, corners in product(("nearest", "linear", "cubic"), (False, True)):
    case("Interpolate-1", IMAGE, [12, 5], axes=[2, 3], mode=mode, align_corners=corners)
for mode, outside in product(("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")):
    how = {"mode": mode, "padding_mode": outside, "align_corners": outside == "border"}
    case("GridSample", IMAGE, fed(1, 3, 4, 2, low=-1.3, high=1.3), **how)
REGIONS = np.array([[1, 1.2, 0.7, 11, 9.5], [0, 4, 3, 5.1, 13]], np.float32)
BINS = {"pooled_h": 2, "pooled_w": 3, "spatial_scale": 0.5}
for alignment, mode in product(("asymmetric", "half_pixel", "half_pixel_for_nn"), ("avg", "max")):
    operands = fed(2, 3, 8, 7), Fed(REGIONS[:, 1:].copy()), i32([1, 0])
    case("ROIAlign", *operands, sampling_ratio=2, mode=mode, aligned_mode=alignment, **BINS)
case("ROIAlign-3", *operands, sampling_ratio=0, mode="avg", **BINS)
for method, unit in (("max", 1), ("bilinear", 1 / 12)):
    regions = REGIONS * np.array([1, *[unit] * 4], np.float32)
    regions = Fed(np.vstack([regions, [-1, 0, 0, 0, 0], np.zeros(5)], dtype=np.float32))
    case("ROIPooling", fed(2, 3, 8, 7), regions, output_size=[2, 3], method=method, **BINS)
for colours in ("RGB", "BGR"):
    planes = {"low": 0, "high": 255}
    case(f"NV12to{colours}", fed(2, 6, 4, 1, **planes))
    case(f"NV12to{colours}", fed(2, 4, 6, 1, **planes), fed(2, 2, 3, 2, **planes))
    case(f"I420to{colours}", fed(2, 6, 4, 1, **planes))
    case(f"I420to{colours}", *(fed(1, n, n, 1, **planes) for n in (4, 2, 2)))

# Recurrent

for name, gates, states in (("LSTM", 4, 2), ("GRU", 3, 1), ("RNN", 1, 1)):
    for extra in ({}, {"clip": 0.7}, *([{"linear_before_reset": True}] * (name == "GRU"))):
        biases = 4 * (gates + ("linear_before_reset" in extra))
        activations = ["sigmoid", "tanh", "tanh"][: gates - 1] or ["tanh"]
        more = {"hidden_size": 4, "activations": activations, "clip": 0.0, **extra}
        weights = floats(4 * gates, 3), floats(4 * gates, 4), floats(biases)
        case(f"{name}Cell", fed(2, 3), *[fed(2, 4) for _ in range(states)], *weights, **more)
        for direction, lengths in product(
            ("forward", "reverse", "bidirectional"), (i32([5, 5]), Fed(i32([2, 5])))
        ):
            n = 1 + (direction == "bidirectional")
            operands = fed(2, 5, 3), *[fed(2, n, 4) for _ in range(states)], lengths
            weights = floats(n, 4 * gates, 3), floats(n, 4 * gates, 4) / 2, floats(n, biases)
            case(f"{name}Sequence", *operands, *weights, direction=direction, **more)
weights = floats(4, 3), floats(4, 4), floats(4)
case("RNNCell", fed(2, 3), fed(2, 4), *weights, hidden_size=4, activations=["relu"])
for merges in (False, True):
    mask = Fed(np.array([[1, 1]] * 6 + [[1, 0]] * 3, np.float32))
    case("CTCGreedyDecoder", fed(9, 2, 3), mask, ctc_merge_repeated=merges)
    case("CTCGreedyDecoderSeqLen", fed(2, 9, 3), Fed(i32([9, 6])), i32(0), merge_repeated=merges)

# Signals

for kind, (axes, *sizes) in product(("DFT", "IDFT", "IRDFT"), ([[-1]], [[2, 0], [4, 3]])):
    case(kind, fed(3, 4, 5, 2), axes, *sizes)
case("RDFT", fed(3, 6), [-1])
case("RDFT", fed(3, 4, 5), [2, 1], [4, 3])
for transposes in (False, True):
    case("STFT", fed(2, 40), floats(16), 16, 6, transpose_frames=transposes)
for center, length in product((False, True), ((), (30,))):
    operands = fed(2, 9, 5, 2), floats(16, low=0.5), 16, 6, *length
    case("ISTFT", *operands, center=center, normalized=center)

# Detection


def corners(*shape):
    least = floats(*shape, 2, low=0, high=0.6)
    return np.concatenate([least, least + floats(*shape, 2, low=0.2, high=0.5)], -1)


for kind, descending in product(("-1", "-3", "-4", "-5", ""), (False, True)):
    operands = Fed(corners(2, 20)), fed(2, 3, 20), 5, 0.3, 1.0
    case(f"NonMaxSuppression{kind}", *operands, sort_result_descending=descending)
case("NonMaxSuppression", *operands, box_encoding="center")
case("NonMaxSuppression", *operands[:3], 0.0, 0.0)

for more in (
    {},
    {"code_type": "caffe.PriorBoxParameter.CORNER", "clip_after_nms": True},
    {"share_location": False, "clip_before_nms": True, "background_label_id": 2},
    {"variance_encoded_in_target": True, "keep_top_k": [-1], "background_label_id": -1},
    {"top_k": -1, "keep_top_k": [200]},
    {"objectness_score": 0.3},
):
    settings = {"code_type": "caffe.PriorBoxParameter.CENTER_SIZE", "normalized": True}
    settings |= {"top_k": 9, "keep_top_k": [12], "nms_threshold": 0.4, "confidence_threshold": 0.2}
    priors = np.stack([corners(20).ravel(), floats(80, low=0.1, high=0.2)])[None]
    priors = priors[:, :1] if "variance_encoded_in_target" in more else priors
    moves = fed(2, 240 if "share_location" in more else 80)
    refining = (fed(2, 40, low=0, high=1), fed(2, 80)) if "objectness_score" in more else ()
    priors = priors.repeat(2, 0) if refining else priors
    case("DetectionOutput", moves, fed(2, 60, low=0, high=1), priors, *refining, **settings | more)
for more in (
    {"max_size": [20.0, 30.0], "flip": True, "variance": [0.1, 0.1, 0.2, 0.2], "step": 9.0},
    {"max_size": [20.0, 30.0], "min_max_aspect_ratios_order": False, "clip": True},
    {"min_size": [0.2, 0.4], "scale_all_sizes": False, "step": -1.0},
    {
        "min_size": [],
        "fixed_size": [9.0, 16.0],
        "density": [2.0, 1.0],
        "fixed_ratio": [2.0, 0.5, 1.0],
    },
    {"min_size": [], "fixed_size": [9.0], "density": [2.0]},
):
    settings = {"min_size": [8.0, 12.0], "aspect_ratio": [2.0, 1.0, 3.0], "offset": 0.4}
    case("PriorBox", [3, 4], [30, 50], **settings | more)
for more in ({"step": 8.0, "clip": True}, {"step_w": 7.0, "step_h": 9.0}, {"clip": False}):
    settings = {"width": [9.0, 20.0], "height": [14.0, 6.0], "variance": [0.1, 0.1, 0.2, 0.2]}
    case("PriorBoxClustered", [3, 4], [30, 50], offset=0.5, **settings | more)
for more in ({}, {"framework": "tensorflow", "box_size_scale": 5.0, "normalize": True}):
    settings = {"base_size": 16, "feat_stride": 8, "min_size": 4, "nms_thresh": 0.5}
    settings |= {"pre_nms_topn": 40, "post_nms_topn": 30, "ratio": [0.5, 2.0], "scale": [1.0, 2.0]}
    operands = fed(2, 8, 4, 5, low=0.1), fed(2, 16, 4, 5, low=-0.3, high=0.3), [40.0, 48.0, 1.0]
    case("Proposal-1", *operands, clip_before_nms=True, **settings | more)
for softmax in (False, True):
    settings = {"coords": 4, "classes": 3, "num": 2, "mask": [0, 1], "axis": 1, "end_axis": 3}
    case("RegionYolo", fed(2, 16, 3, 2), do_softmax=softmax, **settings)

# Quantization

for levels, limits in (
    (256, (0.0, 1.5, 0.0, 1.5)),
    (256, (-1.28, 1.27, -1.28, 1.27)),
    (256, (-1.0, 1.3, -1.0, 1.3)),
    (256, (-1.28, 1.27, -128.0, 127.0)),
    (255, (-1.0, 1.0, -1.0, 1.0)),
    (16, (-1.0, 0.875, 3.0, 7.0)),
    (2, (0.25, 0.25, -1.0, 1.0)),
    (65536, (-1.0, 1.0, -1.0, 1.0)),
    (256, (np.zeros((1, 3, 1, 1), np.float32), floats(1, 3, 1, 1, low=0.5)) * 2),
    (256, (floats(1, 3, 1, 1, high=-0.5), floats(1, 3, 1, 1, low=0.5)) * 2),
    (256, (fed(high=-0.5), fed(low=0.5), 0.0, 2.55)),
):
    case("FakeQuantize", fed(2, 3, 4, 2), *limits, levels=levels, by_reference=levels in (2, 65536))
for dtype in ("f8e4m3", "f8e5m2"):
    case(
        "FakeConvert",
        fed(3, 9),
        floats(3, 1, low=9, high=300),
        floats(3, 1),
        destination_type=dtype,
    )
