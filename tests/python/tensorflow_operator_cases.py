"""Each of TensorFlow's operators, as a function and its arguments."""

from functools import partial

import numpy as np
import tensorflow as tf

each = str.split
RANDOM = np.random.default_rng(0)
raw = tf.raw_ops
CASES = {}


def add(name, function, *arguments):
    assert name not in CASES
    CASES[name] = function, arguments


def op(name, *arguments, **settings):
    """The operator before the slash. Its first operands are inputs, and the rest constants."""
    function = getattr(raw, name.split("/")[0])
    add(name, lambda *operands: function.__wrapped__(*operands, **settings), *arguments)


def floats(*shape):
    return (RANDOM.integers(-16, 17, shape) / 8).astype(np.float32)


def positive(*shape):
    return np.abs(floats(*shape)) + np.float32(0.25)


def distinct(*shape):
    return (RANDOM.permutation(np.prod(shape)).reshape(shape) / np.prod(shape)).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def flags(*shape):
    return RANDOM.random(shape) < 0.5


EDGES = np.array([0, 0.5, -0.5, 1.5, -2.5, 9, -30, np.inf, -np.inf, np.nan], np.float32)


def elementwise():
    for name in each(
        "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Inv Log Log1p "
        "Neg Reciprocal Rint Round Rsqrt Sign Sin Sinh Sqrt Square Tan IsFinite IsInf IsNan Elu "
        "Selu Sigmoid Softplus Tanh OnesLike ZerosLike Identity StopGradient Snapshot"
    ):
        op(name, EDGES)
    for name in each("Relu Relu6 LeakyRelu Softsign Softmax LogSoftmax L2Loss Rank Shape Size"):
        op(name, 4 * floats(2, 5))
    op("LeakyRelu/slope", floats(5), alpha=0.03)
    op("Lgamma", positive(5))
    add("Erfc/tail", lambda x: tf.math.log(tf.math.erfc(x)), np.float32([3, 5, 8]))
    add("gelu", tf.nn.gelu, floats(7))
    add("gelu/tanh", partial(tf.nn.gelu, approximate=True), floats(7))
    add("gelu/other", lambda x: 0.5 * x * tf.math.erfc(-x * 0.7), floats(7))
    a, b = floats(2, 4), np.float32([0.75, -0.5, 0, 2])
    for name in each(
        "Add AddV2 Sub Mul MulNoNan Div RealDiv DivNoNan FloorDiv FloorMod Mod TruncateMod Pow "
        "Atan2 SquaredDifference Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual"
    ):
        op(name, a, b)
    for name in each("Xdivy Xlogy Xlog1py"):
        op(name, b, np.float32([1, 2, 0, 3]))
    for name in each(
        "AddV2 Mul Div FloorDiv TruncateDiv FloorMod Mod Maximum BitwiseAnd BitwiseOr BitwiseXor "
        "LeftShift RightShift"
    ):
        op(f"{name}/int", ints(7, -7, 7, -7, 9), ints(2, 2, -3, -3, 40))
    for name in each("Abs Sign Neg Invert Round Relu Relu6"):
        op(f"{name}/int", ints(-3, 0, 9))
    for dtype in (np.float16, np.float64):
        add(f"in {dtype.__name__}", lambda x: tf.tanh(x * 0.5 + [1, 2, 3]), floats(3).astype(dtype))
    add("AddN", lambda *x: tf.add_n(x), floats(3), floats(3), floats(3))
    add("AccumulateNV2", lambda *x: raw.AccumulateNV2(inputs=x, shape=[3]), floats(3), floats(3))
    op("ApproximateEqual", b, b + np.float32([0, 0.2, -0.05, 1]), tolerance=0.1)
    op("ClipByValue", a, np.float32(-1), np.float32(0.5))
    op("LogicalAnd", flags(2, 4), flags(4))
    op("LogicalOr", flags(2, 4), flags(4))
    op("LogicalNot", flags(4))
    op("Select", flags(3), floats(3, 3), floats(3, 3))
    op("SelectV2", flags(3), floats(3, 3), floats(3, 1))
    for dtype in (tf.int32, tf.bool, tf.float16, tf.float64):
        op(f"Cast/{dtype.name}", a, DstT=dtype)
    op("Bitcast", a, type=tf.int32)
    op("CheckNumerics", a, message="checked")


def constants():
    for dtype in each("float16 float64 int8 uint8 int16 uint16 int64 uint32 uint64 bool"):
        for label, value in [("one", 1), ("list", [1, 0, 1]), ("repeated", [0, 1])]:
            tensor = tf.make_tensor_proto(np.array(value, dtype).tolist(), dtype, shape=[3])
            made = partial(
                lambda t, c: tf.where(c, raw.Const(value=t, dtype=t.dtype), tf.zeros([], t.dtype)),
                tensor,
            )
            add(f"Const/{dtype}/{label}", made, np.array([True, True, True]))
    op("Fill", ints(2, 3), np.float32(1.5))
    op("Empty", ints(2, 3), dtype=tf.float32, init=True)
    op("Range", np.int32(7), np.int32(-2), np.int32(-3))
    op("Range/float", np.float32(0), np.float32(1), np.float32(0.3))
    op("LinSpace", np.float32(-1), np.float32(2), num=5)


def shapes():
    x = floats(2, 3, 4)
    op("Shape/int64", x, out_type=tf.int64)
    add("ShapeN", lambda *x: tf.shape_n(x), x, floats(5))
    add("IdentityN", lambda *x: tf.identity_n(x), x, ints(1))
    op("BroadcastArgs", ints(3, 1), ints(2, 1, 4))
    op("BroadcastTo", floats(3, 1), shape=[2, 3, 2])
    op("EnsureShape", x, shape=[2, None, 4])
    op("Reshape", x, ints(-1, 6))
    op("Reshape/empty", floats(0, 6), shape=[0, -1, 2])
    op("ExpandDims", x, axis=-1)
    op("Squeeze", floats(1, 2, 1))
    op("Squeeze/axis", floats(1, 2, 1), axis=[-1])
    op("Transpose", x, perm=[2, 0, 1])
    op("ReverseV2", x, axis=[0, -1])
    op("Slice", x, begin=[1, 0, 1], size=[1, -1, 2])
    op("Split", np.int32(-1), x, num_split=2)
    op("SplitV", x, size_splits=[1, -1, 1], axis=2, num_split=3)
    op("Unpack", x, num=3, axis=-2)
    s = np.s_
    for i, key in enumerate(
        [s[1], s[..., ::-1], s[:, None, -1, 1:9:2], s[None, ..., 0], s[-1:-9:-1, 2:1], s[0, -9:2]]
    ):
        add(f"StridedSlice/{i}", partial(lambda key, x: x[key], key), x)
    add("StridedSlice/computed", lambda x, i: x[i], x, np.int32(-1))


def rearrangement():
    x, image = floats(2, 3, 4), floats(1, 4, 2, 4)
    add("ConcatV2", lambda *x: tf.concat(x, -2), x, floats(2, 1, 4), floats(2, 0, 4))
    add("Concat", lambda *x: raw.Concat(concat_dim=0, values=x), floats(2), floats(3))
    add("Pack", lambda *x: tf.stack(x, -1), floats(2), floats(2))
    op("Tile", floats(2, 1, 2), multiples=[2, 3, 1])
    op("Roll", x, shift=[1, -5], axis=[0, -1])
    op("Pad", floats(2, 2), paddings=[[1, 0], [0, 2]])
    op("PadV2", floats(2, 2), paddings=[[1, 0], [0, 2]], constant_values=3.0)
    op("MirrorPad/reflect", floats(2, 3), paddings=[[1, 0], [2, 2]], mode="REFLECT")
    op("MirrorPad/symmetric", floats(2, 3), paddings=[[2, 1], [1, 2]], mode="SYMMETRIC")
    op("DepthToSpace", floats(1, 2, 1, 8), block_size=2)
    op("SpaceToDepth", image, block_size=2)
    op("SpaceToBatch", image, paddings=[[0, 0], [1, 1]], block_size=2)
    op("SpaceToBatchND", x, block_shape=[2], paddings=[[1, 0]])
    op("BatchToSpace", floats(4, 2, 1, 2), crops=[[1, 0], [0, 0]], block_size=2)
    op("BatchToSpaceND", floats(12, 1, 2, 1), block_shape=[2, 3], crops=[[0, 0], [1, 2]])
    op("ReverseSequence", x, ints(2, 4), seq_dim=2)
    op("MatrixBandPart", x, num_lower=0, num_upper=1)
    op("MatrixBandPart/lower", x, num_lower=-1, num_upper=0)
    op("MatrixDiag", floats(2, 2))
    op("MatrixDiagPart", x)
    op("MatrixSetDiag", x, floats(2, 3))
    for version in ("V2", "V3"):
        op(f"MatrixDiag{version}", floats(2), k=0, num_rows=3, num_cols=2, padding_value=7.0)
        op(f"MatrixDiagPart{version}", floats(4, 2), k=0, padding_value=0.0)
        op(f"MatrixSetDiag{version}", floats(3, 2), floats(2), k=0)


def indexing():
    x = floats(2, 3, 4)
    op("Gather", x, ints(1, 1, 0))
    op("GatherV2", x, ints([2, 0], [1, 1]), axis=-1)
    op("GatherV2/batch", x, ints([3, 0], [1, 2]), axis=2, batch_dims=1)
    op("GatherV2/batches", x, ints([3, 0, 1], [1, 2, 2]), axis=2, batch_dims=2)
    op("GatherNd", x, ints([1, 2], [0, 0]))
    op("ScatterNd", ints([1], [3], [1]), floats(3, 2), shape=[4, 2])
    for kind in each("Add Sub Max Min Update"):
        op(f"TensorScatter{kind}", x, ints([1, 2], [0, 1]), floats(2, 4))
    op("SparseToDense", ints([0, 1], [1, 2]), ints(2, 3), floats(2), np.float32(9))
    op("OneHot", ints([0, -1], [2, 5]), depth=3, on_value=2.0, off_value=-1.0, axis=1)
    op("ListDiff", ints(4, 1, 4, 2), ints(1, 7))
    op("InvertPermutation", ints(2, 0, 3, 1))
    op("Where", flags(3, 3))
    op("Unique", ints(4, 1, 4, 2, 1))
    op("UniqueWithCounts", ints(4, 1, 4, 2, 1), out_idx=tf.int64)
    op("DynamicPartition", floats(4, 2), ints(0, 2, 0, 2), num_partitions=3)
    for name in ("DynamicStitch", "ParallelDynamicStitch"):
        stitch = partial(lambda f, i, *x: f(indices=[i, 1], data=x), getattr(raw, name))
        add(name, stitch, ints(2, 0), floats(2, 2), floats(2))
    for name in ("LowerBound", "UpperBound"):
        op(name, ints([1, 3, 3, 5, 8], [0, 1, 2, 3, 4]), ints([3, 0, 9], [4, 2, 1]))
    op("Bucketize", np.float32([[-1, 0], [0.5, 7]]), boundaries=[0, 0.5, 2])
    add("boolean_mask", tf.boolean_mask, x, flags(2, 3))


def reductions():
    x = floats(2, 3, 4)
    for name in each("Sum Prod Mean Max Min EuclideanNorm"):
        op(name, x, axis=[0, -1])
    op("Mean/int", ints([1, 2], [-7, 2]), axis=1, keep_dims=True)
    op("Sum/nothing", floats(2), axis=tf.constant([], tf.int32).numpy())
    op("Max/empty", floats(2, 0), axis=1)
    op("All", flags(4, 2), axis=1)
    op("Any", flags(4, 2), axis=1)
    op("ArgMax", x, dimension=1)
    op("ArgMin", x, dimension=-1, output_type=tf.int32)
    op("TopKV2", x, k=2)
    op("Cumsum", x, axis=1, exclusive=True, reverse=True)
    op("Cumprod", x, axis=-1, exclusive=True)
    for kind in each("Sum Prod Max Min"):
        op(f"UnsortedSegment{kind}", floats(4, 2), ints(2, -1, 0, 2), num_segments=4)
    op("UnsortedSegmentMax/int", ints(1, 2), ints(2, 0), num_segments=3)
    for kind in each("Sum Prod Max Min Mean"):
        op(f"Segment{kind}", floats(4, 2), ints(0, 2, 2, 3))
    for kind in each("Sum Mean SqrtN"):
        op(f"SparseSegment{kind}", floats(4, 2), ints(3, 0, 1), ints(0, 2, 2))
    op("Bincount", ints(1, 3, 1, 7), np.int32(4), floats(4))
    op("DenseBincount", ints([1, 3, 1], [0, 9, 0]), np.int32(4), floats(0))
    op("DenseBincount/binary", ints(1, 3, 1), np.int32(4), floats(0), binary_output=True)


def layers():
    image, channel = floats(2, 2, 2, 3), partial(positive, 3)
    op("MatMul", floats(3, 2), floats(4, 3), transpose_a=True, transpose_b=True)
    op("BatchMatMul", floats(2, 2, 3), floats(2, 4, 3), adj_y=True)
    op("BatchMatMulV2", floats(2, 1, 3, 2), floats(2, 3, 1), adj_x=True)
    op("BatchMatMulV3", np.int8([[100, -90]]), np.int8([[50], [7]]), Tout=tf.int32)
    add("Einsum", partial(tf.einsum, "...ab,bcd->...acd"), floats(2, 2, 3), floats(3, 2, 2))
    op("MatrixDeterminant", floats(2, 3, 3))
    op("BiasAdd", image, channel())
    op("BiasAdd/NCHW", floats(1, 3, 2, 3), channel(), data_format="NCHW")
    op("BiasAddV1", image, channel())
    op("LRN", floats(1, 1, 2, 6), depth_radius=2, bias=2.0, alpha=0.3, beta=0.75)

    def batch_norm(function, count, x, scale, offset, mean, variance, **settings):
        return function(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **settings)[
            :count
        ]

    for name, count, settings in [
        ("FusedBatchNorm", 1, {"is_training": False}),
        ("FusedBatchNormV2", 3, {"epsilon": 0.1}),
        ("FusedBatchNormV3", 3, {"exponential_avg_factor": 0.25, "data_format": "NCHW"}),
    ]:
        function = partial(batch_norm, getattr(raw, name), count, **settings)
        add(name, function, floats(2, 3, 2, 3), channel(), channel(), channel(), channel())
    for name in ("Args", "Args/narrow"):
        op(
            f"FakeQuantWithMinMax{name}",
            image,
            min=-0.9,
            max=1.7,
            num_bits=4,
            narrow_range="/" in name,
        )
    op("FakeQuantWithMinMaxVars", image, np.float32(0.3), np.float32(1.5))
    op("FakeQuantWithMinMaxVarsPerChannel", image, -channel(), channel())
    for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        for codes, dtype in [
            (np.uint8([0, 7, 255]), tf.quint8),
            (np.int8([-128, 7, 127]), tf.qint8),
        ]:
            function = partial(
                lambda c, t, m, low: raw.Dequantize(
                    input=tf.constant(c, t), min_range=low, max_range=3.0, mode=m
                ),
                codes,
                dtype,
                mode,
            )
            add(f"Dequantize/{mode}/{dtype.name}", function, np.float32(-1.3))


def windows():
    image, volume = floats(1, 5, 4, 2), floats(1, 3, 2, 3, 2)
    step = [1, 2, 2, 1]
    for padding in ("SAME", "VALID"):
        settings = {"strides": step, "padding": padding}
        op(f"Conv2D/{padding}", image, filter=floats(3, 2, 2, 3), **settings)
        op(f"DepthwiseConv2dNative/{padding}", image, floats(2, 3, 2, 2), **settings)
        op(f"MaxPool/{padding}", image, ksize=[1, 2, 3, 1], **settings)
        op(f"AvgPool/{padding}", image, ksize=[1, 2, 3, 1], **settings)
        op(
            f"ExtractImagePatches/{padding}",
            image,
            ksizes=[1, 2, 2, 1],
            rates=[1, 2, 1, 1],
            **settings,
        )
        small = floats(1, 3, 2, 2) if padding == "SAME" else floats(1, 2, 1, 2)
        backward = {"input_sizes": [1, 5, 4, 2], **settings}
        for name, weights in [
            ("Conv2D", floats(3, 3, 2, 2)),
            ("DepthwiseConv2dNative", floats(3, 3, 2, 1)),
        ]:
            function = partial(
                lambda f, w, s, x: f(filter=w, out_backprop=x, **s),
                getattr(raw, f"{name}BackpropInput"),
                weights,
                backward,
            )
            add(f"{name}BackpropInput/{padding}", function, small)
        add(
            f"dilated/{padding}",
            partial(tf.nn.convolution, padding=padding, dilations=2),
            image,
            floats(2, 2, 2, 2),
        )
        add(
            f"dilated/sequence/{padding}",
            partial(tf.nn.convolution, padding=padding, dilations=3),
            floats(2, 8, 2),
            floats(3, 2, 1),
        )
        add(
            f"dilated/depthwise/{padding}",
            partial(tf.nn.depthwise_conv2d, strides=[1] * 4, padding=padding, dilations=[2, 3]),
            image,
            floats(2, 2, 2, 1),
        )
    plain = {"strides": [1] * 4, "padding": "SAME"}
    op("Conv2D/groups", floats(1, 2, 2, 4), floats(2, 2, 2, 4), **plain)
    op("Conv2D/dilations", image, floats(2, 2, 2, 1), dilations=[1, 2, 3, 1], **plain)
    op("Conv2D/NCHW", floats(1, 2, 3, 4), floats(2, 2, 2, 3), data_format="NCHW", **plain)
    op(
        "Conv2D/explicit",
        image,
        floats(2, 2, 2, 1),
        strides=step,
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 1, 2, 0, 1, 0, 0],
    )
    op("MaxPoolV2", image, ints(1, 2, 2, 1), ints(1, 1, 2, 1), padding="SAME")
    solid = {"strides": [1, 2, 1, 2, 1], "padding": "SAME"}
    op("Conv3D", volume, floats(2, 2, 2, 2, 2), **solid)
    op("MaxPool3D", volume, ksize=[1, 2, 2, 2, 1], **solid)
    op("AvgPool3D", volume, ksize=[1, 2, 2, 2, 1], **solid)
    op(
        "Conv3DBackpropInputV2",
        ints(1, 3, 2, 3, 2),
        floats(2, 2, 2, 2, 1),
        floats(1, 2, 2, 2, 1),
        **solid,
    )


def images():
    image = floats(1, 4, 6, 1)
    for name in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"):
        op(name, image, size=[8, 3])
        op(f"{name}/corners", image, size=[7, 3], align_corners=True)
        op(f"{name}/centers", image, size=[8, 4], half_pixel_centers=True)
    op("ResizeBilinear/bytes", np.uint8([[[[1], [200]]]]), size=[1, 3])
    op("ResizeBicubic/thirds", image, size=[3, 7], half_pixel_centers=True)
    op("ResizeNearestNeighbor/rounding", distinct(1, 14, 1, 1), size=[46, 1])
    for method in ("bilinear", "bicubic"):
        resize = partial(tf.image.resize, size=[7, 2], method=method, antialias=True)
        add(f"ScaleAndTranslate/{method}", resize, image)
    op("AdjustContrastv2", floats(2, 2, 3), np.float32(1.5))
    boxes = np.float32([[0, 0, 1, 1], [0.9, -0.2, 0.1, 0.7]])
    op(
        "CropAndResize",
        floats(2, 3, 4, 2),
        boxes,
        ints(1, 0),
        crop_size=[2, 3],
        extrapolation_value=5,
    )
    op("CropAndResize/nearest", image, boxes, ints(0, 0), crop_size=[1, 3], method="nearest")

    corners = distinct(12, 2) / 2
    boxes, scores = np.concatenate([corners, corners + np.float32(0.6)], 1), distinct(12)
    op("NonMaxSuppression", boxes, scores, max_output_size=9, iou_threshold=0.4)
    op("NonMaxSuppressionV2", boxes, scores, max_output_size=3, iou_threshold=0.5)
    limits = {"max_output_size": 9, "iou_threshold": 0.5, "score_threshold": 0.3}
    op("NonMaxSuppressionV3", boxes, scores, **limits)
    op("NonMaxSuppressionV4", boxes, scores, pad_to_max_output_size=True, **limits)
    op("NonMaxSuppressionV5/soft", boxes, scores, soft_nms_sigma=0.6, **limits)
    op("NonMaxSuppressionV5", boxes, scores, soft_nms_sigma=0.0, **limits)
    limits = {
        "max_output_size_per_class": 2,
        "max_total_size": 5,
        "iou_threshold": 0.5,
        "score_threshold": 0.3,
    }
    op("CombinedNonMaxSuppression", boxes.reshape(2, 6, 1, 4), distinct(2, 6, 3), **limits)
    op(
        "CombinedNonMaxSuppression/by class",
        boxes.reshape(2, 3, 2, 4),
        distinct(2, 3, 2),
        pad_per_class=True,
        clip_boxes=False,
        **limits,
    )


def signals():
    def through(function):
        def parts(real, imaginary):
            y = function(tf.complex(real, imaginary))
            return (tf.math.real(y), tf.math.imag(y)) if y.dtype.is_complex else y

        return parts

    for name, function in {
        "ComplexAbs": tf.abs,
        "Angle": tf.math.angle,
        "Conj": tf.math.conj,
        "FFT": tf.signal.fft,
        "IFFT": tf.signal.ifft,
        "FFT2D": tf.signal.fft2d,
        "IFFT2D": tf.signal.ifft2d,
        "IRFFT": tf.signal.irfft,
        "IRFFT2D": tf.signal.irfft2d,
        "RFFT": lambda z: tf.signal.rfft(tf.math.real(z), [8]),
        "RFFT2D": lambda z: tf.signal.rfft2d(tf.math.real(z), [2, 6]),
        "complex/arithmetic": lambda z: z * z - tf.cast(tf.math.imag(z), z.dtype) + z,
        "complex/movement": lambda z: tf.reshape(tf.transpose(z)[1:, None], [-1, tf.shape(z)[0]]),
    }.items():
        add(name, through(function), floats(3, 5), floats(3, 5))
    add("stft", lambda x: tf.abs(tf.signal.stft(x, 8, 3, pad_end=True)), floats(2, 14))


def text():
    lines = np.array([" The  cat, É ", "", "a,,b c"], object)
    op("StringLower", lines)
    op("StringUpper", np.array(["é a"], object), encoding="utf-8")
    op("StringStrip", lines)
    op("StringToNumber", np.array(["1.5", "-2e3"], object))
    op("StaticRegexReplace", lines, pattern="(a|at|c)", rewrite=r"<\1>")
    op("StringSplitV2", lines, sep="")
    op("StringSplitV2/commas", lines, sep=",", maxsplit=1)
    add("ragged/words", lambda x: tf.strings.split(x).to_tensor("?", shape=[None, 2]), lines)
    add(
        "ragged/splits",
        lambda *x: tf.RaggedTensor.from_row_splits(*x).to_tensor(),
        floats(3, 2),
        ints(0, 2, 2, 3),
    )


def lists():
    def array(x, **settings):
        return tf.TensorArray(x.dtype, **settings)

    x, item = floats(3, 2), {"element_dtype": tf.float32, "element_shape": [2]}
    add("list/gaps", lambda x: array(x, size=4).write(2, x[0]).write(0, x[1]).stack(), x)
    add("list/unset", lambda x: x + array(x, size=4, element_shape=[2]).read(1), x)
    add("list/rows", lambda x: array(x, size=3).unstack(x).write(1, x[0]).gather([2, 1]), x)
    add("list/scatter", lambda x: array(x, size=4).scatter([3, 0, 1], x).stack(), x)
    add(
        "list/concat",
        lambda x: array(x, size=2, infer_shape=False).write(0, x).write(1, x[:1]).concat(),
        x,
    )
    add("list/growing", lambda x: array(x, size=0, dynamic_size=True).write(2, x).size(), x)

    def pushed(x):
        handle = raw.EmptyTensorList(max_num_elements=-1, **item)
        for row in tf.unstack(x):
            handle = raw.TensorListPushBack(input_handle=handle, tensor=row)
        handle, last = raw.TensorListPopBack(input_handle=handle, **item)
        return last, raw.TensorListStack(
            input_handle=raw.TensorListResize(input_handle=handle, size=4), **item
        )

    def scattered(x):
        settings = {"tensor": x, "indices": [2, 0, 1], "element_shape": [2]}
        handles = (
            raw.TensorListScatter(**settings),
            raw.TensorListScatterV2(num_elements=4, **settings),
        )
        return [raw.TensorListStack(input_handle=handle, **item) for handle in handles]

    add("list/pushed", pushed, x)
    add("list/scattered", scattered, x)


for family in (
    elementwise,
    constants,
    shapes,
    rearrangement,
    indexing,
    reductions,
    layers,
    windows,
    images,
    signals,
    text,
    lists,
):
    family()
