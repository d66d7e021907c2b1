"""Valid calls of the standard's operators, for any type and version that their schemas allow.

A recipe takes `x`, which makes an array of the swept type with a given shape, `n`, the length of
an axis that may be 0, and `v`, the opset. It gives the operands and the attributes.
"""

# Every recipe takes the same three parameters, whether it needs them or not.
# ruff: noqa: ARG005

import numpy as np
from operator_checks import longs

RECIPES = []


def recipe(operators, make):
    RECIPES.extend((operator, make) for operator in operators.split())


def call(*operands, **attributes):
    return list(operands), attributes


def moved(v, since, name, values, *operands, **attributes):
    """A list that was an attribute, and is the next operand from opset `since` on."""
    if v >= since:
        return call(*operands, longs(*values), **attributes)
    return call(*operands, **attributes, **{name: values})


def back(v, axis, rank):
    """Axes can count from the end since opset 11."""
    return axis - rank if v >= 11 else axis


def positive(a):
    return (np.abs(a) + 1).astype(a.dtype)


def picks(limit, *shape):
    return np.arange(np.prod(shape), dtype=np.int64).reshape(shape) * 5 % limit


def old_broadcast(v):
    return {"broadcast": 1} if v < 7 else {}


recipe(
    """Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Cos Cosh Dropout Elu Erf Exp Floor
    Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg NonZero Not Reciprocal
    Relu Round Selu Shape Shrink Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Swish Tan Tanh
    ThresholdedRelu Transpose Trilu Flatten Softmax LogSoftmax Hardmax LpNormalization""",
    lambda x, n, v: call(x(n, 37)),
)
recipe(
    "Celu Elu Selu LeakyRelu ThresholdedRelu Swish HardSigmoid",
    lambda x, n, v: call(x(n, 9), alpha=1.5),
)
recipe(
    """Abs Clip Exp Identity ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceSum Relu Shape Size
    Squeeze Transpose Unique""",
    lambda x, n, v: call(x()),
)
recipe("Gelu", lambda x, n, v: call(x(n, 9), approximate="tanh"))
recipe("Shrink", lambda x, n, v: call(x(n, 9), lambd=1.5, bias=1.0))
recipe("IsInf", lambda x, n, v: call(x(n, 9), detect_negative=0))
recipe(
    """Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less LessOrEqual Mul Or
    PRelu Sub Xor""",
    lambda x, n, v: call(x(n, 19), x(19)) if v >= 7 else call(x(n, 19), x(n, 19)),
)
recipe("Div", lambda x, n, v: call(x(n, 19), positive(x(19)), **old_broadcast(v)))
recipe("Pow", lambda x, n, v: call(x(n, 4), np.arange(4).astype(x().dtype), **old_broadcast(v)))
recipe("Mod", lambda x, n, v: call(x(n, 19), positive(x(19)), fmod=1))
recipe("BitShift", lambda x, n, v: call(x(n, 19), x(19), direction="LEFT"))
recipe("BitShift", lambda x, n, v: call(x(n, 19), x(19), direction="RIGHT"))
recipe("Max Mean Min Sum", lambda x, n, v: call(x(n, 9), x(n, 9), x(9) if v >= 8 else x(n, 9)))
recipe("Where", lambda x, n, v: call(picks(2, n, 1) > 0, x(9), x(n, 9)))
recipe(
    "Clip",
    lambda x, n, v: (
        call(x(n, 9), *np.array([1, 3], x().dtype)) if v >= 11 else call(x(n, 9), min=-1.0, max=2.0)
    ),
)
recipe("Clip", lambda x, n, v: call(x(n, 9)))

for axis in range(3):
    recipe(
        "Softmax LogSoftmax Hardmax Flatten LpNormalization",
        lambda x, n, v, a=axis: call(x(2, n, 5), axis=back(v, a, 3)),
    )
    recipe(
        "ArgMax ArgMin",
        lambda x, n, v, a=axis: call(x(4, 5, 19, n), axis=back(v, a, 4), keepdims=a % 2),
    )
    recipe(
        "CumSum CumProd",
        lambda x, n, v, a=axis: call(x(2, n, 4), np.int64(a - 3), exclusive=a % 2, reverse=a // 2),
    )
    recipe(
        "Unique",
        lambda x, n, v, a=axis: call(
            np.tile(x(2, n, 2), (2, 2, 2)), axis=a - 3, sorted=a % 2, results=4
        ),
    )
recipe(
    "ArgMax ArgMin",
    lambda x, n, v: call(x(n, 19), axis=1, **({"select_last_index": 1} if v >= 12 else {})),
)
recipe("Unique", lambda x, n, v: call(x(n, 19), results=4))
recipe("TopK", lambda x, n, v: moved(v, 10, "k", [3] if v >= 10 else 3, x(n, 19), results=2))
recipe(
    "TopK",
    lambda x, n, v: call(x(19, n), longs(4), axis=-2, largest=0, results=2) if v >= 11 else None,
)
for axes in [0], [1], [0, 2], [2, 1, 0]:
    recipe(
        """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
        ReduceSumSquare""",
        lambda x, n, v, axes=axes: moved(
            v, 18, "axes", [back(v, a, 3) for a in axes], x(2, n, 2), keepdims=len(axes) % 2
        ),
    )
    recipe("ReduceSum", lambda x, n, v, axes=axes: moved(v, 13, "axes", axes, x(2, n, 5)))

recipe("Concat", lambda x, n, v: call(x(2, n), x(2, 3), axis=back(v, 1, 2)))
recipe("Split", lambda x, n, v: moved(v, 13, "split", [n, 2], x(3, n + 2), axis=1, results=2))
recipe("Reshape", lambda x, n, v: moved(v, 5, "shape", [0, 3, 2], x(n, 6)))
recipe("Squeeze", lambda x, n, v: moved(v, 13, "axes", [back(v, 1, 3)], x(n, 1, 1)))
recipe("Unsqueeze", lambda x, n, v: moved(v, 13, "axes", [back(v, 3, 4), 0], x(n, 2)))
recipe("Expand", lambda x, n, v: call(x(2, 1), longs(3, 1, n)))
recipe("Tile", lambda x, n, v: call(x(2, 3), longs(n, 2)) if v >= 6 else None)
recipe("Shape", lambda x, n, v: call(x(2, n, 4), start=-2, end=9) if v >= 15 else None)
recipe(
    "Slice",
    lambda x, n, v: (
        call(x(n, 9), longs(-2), longs(-99), longs(back(v, 1, 2)), longs(-3))
        if v >= 10
        else call(x(n, 9), starts=[1, 2], ends=[99, -1])
    ),
)
for mode in "constant", "edge", "reflect", "wrap":
    recipe(
        "Pad",
        lambda x, n, v, mode=mode: (
            moved(v, 11, "pads", [0, 2, 1, 0, 1, 3], x(n, 3, 5), mode=mode)
            if v >= (19 if mode == "wrap" else 2)
            else None
        ),
    )
recipe("CenterCropPad", lambda x, n, v: call(x(n, 7, 4), longs(7, 4), axes=[-1, 1]))
recipe("Trilu", lambda x, n, v: call(x(2, n, 4), np.int64(-1), upper=0))
recipe("DepthToSpace SpaceToDepth", lambda x, n, v: call(x(n, 8, 2, 4), blocksize=2))
recipe("ReverseSequence", lambda x, n, v: call(x(4, 2, n), longs(3, 1)))
recipe("EyeLike", lambda x, n, v: call(x(n, 4), k=1))
recipe("Range", lambda x, n, v: call(*np.array([2, 2 + 2 * n, 2], x().dtype)))
recipe("OneHot", lambda x, n, v: call(picks(4, n, 2), np.int64(4), x(2), axis=1))

recipe("Gather", lambda x, n, v: call(x(2, 4, 3), back(v, picks(4, n, 2), 4), axis=-2))
recipe("GatherElements", lambda x, n, v: call(x(3, 4), picks(4, 2, n) - 4, axis=-1))
recipe("GatherND", lambda x, n, v: call(x(3, 4, 2), picks(3, n, 2) - 1))
recipe("Compress", lambda x, n, v: call(x(2, 4), picks(2, n) < 1, axis=back(v, 1, 2)))
recipe("Scatter ScatterElements", lambda x, n, v: call(x(3, 4), picks(4, 2, n), x(2, n), axis=1))
recipe("ScatterND", lambda x, n, v: call(x(4, 3), picks(4, n, 1), x(n, 3)))
for reduction, since in ("add", 16), ("mul", 16), ("max", 18), ("min", 18):
    recipe(
        "ScatterND",
        lambda x, n, v, r=reduction, s=since: (
            call(x(2, 3), picks(2, n, 1), x(n, 3), reduction=r) if v >= s else None
        ),
    )
for mode, start in ("linear", 1), ("circular", 3):
    recipe(
        "TensorScatter",
        lambda x, n, v, m=mode, s=start: call(x(2, 2, 4, 3), x(2, 2, n, 3), longs(0, s), mode=m),
    )

recipe("MatMul", lambda x, n, v: call(x(2, 3, n), x(n, 5)))
recipe("MatMul", lambda x, n, v: call(x(4), x(n, 4, 5)))
recipe(
    "Gemm", lambda x, n, v: call(x(n, 2), x(5, n), x(2, 5), transA=1, transB=1, alpha=2.0, beta=3.0)
)
recipe("Einsum", lambda x, n, v: call(x(2, 3, n), x(n, 3), equation="...ij,ji->i..."))
recipe("Det", lambda x, n, v: call(x(n, 3, 3)))

WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
recipe("Conv", lambda x, n, v: call(x(n, 2, 5, 4), x(3, 2, 3, 2), x(3), **WINDOW))
recipe("ConvTranspose", lambda x, n, v: call(x(n, 2, 3, 4), x(2, 3, 3, 2), x(3), **WINDOW))
recipe("DeformConv", lambda x, n, v: call(x(n, 2, 3, 2), x(3, 2, 3, 2), x(n, 12, 2, 2), **WINDOW))
recipe("AveragePool LpPool MaxPool", lambda x, n, v: call(x(n, 2, 5, 4), **WINDOW))
recipe("AveragePool LpPool MaxPool", lambda x, n, v: call(x(n, 2, 3, 4, 5), kernel_shape=[2, 2, 3]))
recipe("MaxPool", lambda x, n, v: call(x(n, 2, 5, 4), results=2, **WINDOW) if v >= 8 else None)
recipe(
    "MaxUnpool", lambda x, n, v: call(x(n, 1, 2), picks(12, n, 1, 2), kernel_shape=[2], strides=[2])
)
recipe("Col2Im", lambda x, n, v: call(x(n, 4, 4), longs(3, 3), longs(2, 2)))
recipe(
    "GlobalAveragePool GlobalLpPool GlobalMaxPool MeanVarianceNormalization",
    lambda x, n, v: call(x(n, 2, 3, 4)),
)
recipe("LRN", lambda x, n, v: call(x(n, 4, 2, 3), size=3, alpha=0.5))
recipe("InstanceNormalization", lambda x, n, v: call(x(n, 2, 7), x(2), x(2)))
recipe(
    "GroupNormalization",
    lambda x, n, v: call(x(n, 4, 7), x(4 if v >= 21 else 2), x(4 if v >= 21 else 2), num_groups=2),
)
recipe("LayerNormalization", lambda x, n, v: call(x(n, 2, 7), x(2, 7), x(2, 7), axis=-2, results=3))
recipe("RMSNormalization", lambda x, n, v: call(x(n, 7), x(7)))
recipe(
    "BatchNormalization",
    lambda x, n, v: call(
        x(n, 2, 7), x(2), x(2), x(2), positive(x(2)), **({"is_test": 1} if v < 7 else {})
    ),
)
recipe(
    "BatchNormalization",
    lambda x, n, v: (
        call(x(3, 2, 7), x(2), x(2), x(2), x(2), training_mode=1, results=3) if v >= 14 else None
    ),
)
for operator, gates in ("RNN", 1), ("GRU", 3), ("LSTM", 4):
    recipe(
        operator,
        lambda x, n, v, g=gates: call(
            x(2, n, 2), x(1, 2 * g, 2), x(1, 2 * g, 2), hidden_size=2, results=2
        ),
    )

SCALES = np.float32([1, 1, 2, 1.5])
recipe(
    "Upsample",
    lambda x, n, v: (
        call(x(n, 1, 2, 4), SCALES)
        if v >= 9
        else call(x(n, 1, 2, 4), scales=SCALES.tolist())
        if v >= 7
        else None
    ),
)
for mode in "nearest", "linear":
    recipe(
        "Resize",
        lambda x, n, v, m=mode: call(
            x(n, 1, 2, 4),
            *([None] if v >= 13 else [np.float32([])] if v >= 11 else []),
            SCALES,
            mode=m,
        ),
    )
    recipe(
        "GridSample",
        lambda x, n, v, m=mode: call(
            x(2, 2, 3, 4),
            np.float32(picks(13, 2, n, 2, 2) / 5.1 - 1.2),
            mode=m if v >= 20 else m.replace("lin", "bilin"),
        ),
    )
recipe(
    "Resize",
    lambda x, n, v: (
        call(
            x(n, 1, 2, 4),
            np.float32([0, 0, 0.2, 0.3, 1, 1, 0.9, 1.2]),
            SCALES,
            mode="linear",
            coordinate_transformation_mode="tf_crop_and_resize",
        )
        if v >= 11
        else None
    ),
)
recipe("AffineGrid", lambda x, n, v: call(x(n, 2, 3), longs(n, 1, 3, 4)))
recipe(
    "RoiAlign",
    lambda x, n, v: call(
        x(2, 2, 5, 5),
        np.tile(np.array([0, 1, 3, 4], x().dtype), (n, 1)),
        picks(2, n),
        output_width=2,
    ),
)
recipe(
    "MaxRoiPool",
    lambda x, n, v: call(
        x(2, 2, 5, 5), np.tile(np.array([1, 0, 1, 3, 4], x().dtype), (n, 1)), pooled_shape=[2, 2]
    ),
)
recipe("DFT", lambda x, n, v: call(x(n, 6, 2)))
recipe("STFT", lambda x, n, v: call(x(n, 12, 1), np.int64(2), x(4)))
for reduction in "none", "sum", "mean":
    recipe(
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
        lambda x, n, v, r=reduction: call(
            x(n, 4, 2), picks(4, n, 2), positive(x(4)), reduction=r, ignore_index=1
        ),
    )
