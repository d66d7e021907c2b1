"""The operators of ai.onnx.ml other than trees."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from operator_checks import BACKENDS, floats, longs
from single_nodes import ML, Node, assert_same, onnxruntime_session, strings

import tercel

X = floats(9, 4) * 3
TYPES = [np.float32, np.float64, np.int32, np.int64]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]


def ml(operator, *operands, **settings):
    return Node(operator, *operands, domain=ML, **settings)


def numbers(count, seed=1):
    return floats(count, seed=seed).tolist()


@pytest.mark.parametrize("dtype", TYPES)
def test_preprocessing(dtype):
    x = X.astype(dtype)
    x[3] = 0
    for operand in [x, x[0]]:
        ml("ArrayFeatureExtractor", operand, longs(3, 0, 3)[None]).matches_onnxruntime()
        ml("Scaler", operand, offset=numbers(4), scale=numbers(4, 2)).matches_onnxruntime()
        ml("Scaler", operand, offset=[1.5], scale=[2.0]).matches_onnxruntime()
        for norm in ["MAX", "L1", "L2"]:
            ml("Normalizer", operand, norm=norm).matches_onnxruntime()
    ml("FeatureVectorizer", x, x, x, inputdimensions=[2, 6, 4]).matches_onnxruntime()
    ml("Binarizer", x, threshold=-0.5).gives((x > -0.5).astype(dtype))
    ml("Scaler", x, offset=numbers(3), scale=numbers(3)).is_refused("bad_input", "3 features")


def test_imputing():
    for gap in [np.nan, -1.0]:
        x = np.where(X > 1, gap, X).astype(np.float32)
        for values in [numbers(4), [7.0]]:
            settings = {"imputed_value_floats": values, "replaced_value_float": gap}
            ml("Imputer", x, **settings).matches_onnxruntime(0)
    settings = {"imputed_value_int64s": [5, 6, 7, 8], "replaced_value_int64": 1}
    ml("Imputer", X.astype(np.int64), **settings).matches_onnxruntime()


LABELS = {
    "string": (["a", "", "é"], strings("é", "b", "", "a")),
    "int64": ([5, -1, 1 << 60], longs(1 << 60, (1 << 60) + 1, -1, 5)),
    "float": ([0.0, np.nan, 0.1], np.array([0.1, 2, np.nan, -0.0], np.float32)),
}


@pytest.mark.parametrize("keys", LABELS)
@pytest.mark.parametrize("values", LABELS)
def test_encoding_labels(keys, values):
    settings = {f"keys_{keys}s": LABELS[keys][0], f"values_{values}s": LABELS[values][0]}
    default = {f"default_{values}": LABELS[values][1].tolist()[1]}
    for more in [{}, default]:
        ml("LabelEncoder", LABELS[keys][1], version=4, **settings, **more).matches_onnxruntime(0)


def test_the_last_of_repeated_keys_wins():
    keys, values = np.array([1, 2, 1], np.int16), np.array([0.1, 0.2, 0.3])
    settings = {
        "keys_tensor": numpy_helper.from_array(keys),
        "values_tensor": numpy_helper.from_array(values),
    }
    ml("LabelEncoder", keys, version=4, **settings).gives(values[[2, 1, 2]])


def test_mapping_either_way():
    for x in [strings("b", "z", "a"), longs(1, 7, 0, -1)]:
        ml(
            "LabelEncoder", x, version=1, classes_strings=["a", "b"], **defaults(x)
        ).matches_onnxruntime()
        settings = {"cats_strings": ["a", "b"], "cats_int64s": [7, 0]}
        ml("CategoryMapper", x, **settings, **defaults(x)).matches_onnxruntime()


def defaults(x):
    return {"default_int64": 9} if x.dtype == object else {"default_string": "?"}


def test_one_hot():
    for dtype in [np.float32, np.int64]:
        ml("OneHotEncoder", X.astype(dtype), cats_int64s=[2, 0, -1]).matches_onnxruntime(0)
    words = strings("b", "z", "a")[:, None]
    ml("OneHotEncoder", words, cats_strings=["a", "b"]).matches_onnxruntime(0)
    ml("OneHotEncoder", words, cats_strings=["a", "b"], zeros=0).is_refused("bad_input", '"z"')
    ml("OneHotEncoder", words, cats_int64s=[1]).is_refused("bad_input", "cannot look for string")


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_linear_models(transform):
    settings = {"coefficients": numbers(12), "intercepts": numbers(3), "post_transform": transform}
    ml("LinearRegressor", X, targets=3, **settings).matches_onnxruntime()
    for x in [X, X[0], X.astype(np.int64)]:
        ml(
            "LinearClassifier", x, results=2, classlabels_strings=list("abc"), **settings
        ).matches_onnxruntime()
    ml("LinearRegressor", X, targets=5, **settings).is_refused("invalid_model", "5 rows")


def test_a_linear_classifier_with_one_score():
    settings = {"coefficients": numbers(4), "intercepts": [0.5], "classlabels_ints": [3, 8]}
    ml("LinearClassifier", X, results=2, **settings).matches_onnxruntime()
    logistic = ml("LinearClassifier", X, results=2, post_transform="LOGISTIC", **settings)
    logistic.matches_the_standard(1e-5)


def machine(kernel, classes, **more):
    counts = [7, 30, 1, 4][:classes]
    return {
        "results": 2,
        "kernel_type": kernel,
        "kernel_params": [0.05, 0.5, 3.0],
        "classlabels_ints": [10, 20, 30, 40][:classes],
        "vectors_per_class": counts,
        "support_vectors": numbers(4 * sum(counts)),
        "coefficients": numbers((classes - 1) * sum(counts), 2),
        "rho": numbers(classes * (classes - 1) // 2),
    } | more


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("classes", [2, 4])
def test_support_vector_classifiers(kernel, classes):
    pairs = classes * (classes - 1) // 2
    for more in [{}, {"prob_a": [-0.3] * pairs, "prob_b": numbers(pairs)}]:
        ml("SVMClassifier", X, **machine(kernel, classes, **more)).matches_onnxruntime(2e-5)


def test_a_support_vector_classifier_without_vectors():
    settings = machine("LINEAR", 3, vectors_per_class=None, support_vectors=None)
    ml("SVMClassifier", X, **settings | {"coefficients": numbers(12)}).matches_onnxruntime()


@pytest.mark.parametrize(
    "changes",
    [{"rho": [1.0]}, {"vectors_per_class": [38]}, {"coefficients": [1.0, 2.0]}, {"prob_a": [1.0]}],
)
def test_a_machine_that_does_not_add_up_is_refused(changes):
    ml("SVMClassifier", X, **machine("RBF", 3, **changes)).is_refused("invalid_model", "fit")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("one_class", [0, 1])
def test_support_vector_regressors(kernel, one_class):
    offset = 1000 if kernel == "RBF" else 0  # on which a matrix product would cancel
    ml(
        "SVMRegressor",
        X + offset,
        kernel_type=kernel,
        kernel_params=[0.05, 0.5, 2.0],
        n_supports=5,
        support_vectors=[number + offset for number in numbers(20)],
        coefficients=numbers(5),
        rho=[0.1],
        one_class=one_class,
    ).matches_onnxruntime()


def on_a_map(operator, entries, key_type, value_type, **settings):
    """Checks both backends against ONNX Runtime."""
    value = helper.make_tensor_type_proto(value_type, [])
    graph = helper.make_graph(
        [helper.make_node(operator, ["x"], ["y"], domain=ML, **settings)],
        "test",
        [helper.make_value_info("x", helper.make_map_type_proto(key_type, value))],
        [onnx.ValueInfoProto(name="y")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(ML, 1)], ir_version=10)
    (expected,) = onnxruntime_session(model).run(None, {"x": entries})
    for backend in BACKENDS:
        session = tercel.load(model.SerializeToString()).prepare(backend=backend)
        assert_same(session.run({"x": entries})["y"], expected)


def test_maps_become_rows():
    text, whole, real = TensorProto.STRING, TensorProto.INT64, TensorProto.FLOAT
    on_a_map(
        "DictVectorizer", {"c": 8.0, "x": 1.0, "a": 4.0}, text, real, string_vocabulary=[*"abc"]
    )
    entries = {5: 0.5, 1: 2.5, 9: -3.0}
    on_a_map("DictVectorizer", entries, whole, real, int64_vocabulary=[9, 2, 1])
    on_a_map("CastMap", entries, whole, real)
    on_a_map("CastMap", entries, whole, real, cast_to="TO_INT64", map_form="SPARSE", max_map=7)


@pytest.mark.parametrize(
    "labels", [{"classlabels_strings": list("dcba")}, {"classlabels_int64s": [4, 1, 2, 3]}]
)
def test_rows_become_maps(labels):
    zipped = ml("ZipMap", X, **labels)
    for backend in BACKENDS:
        assert zipped.run(backend) == onnxruntime_session(zipped.model).run(None, zipped.inputs)
    ml("ZipMap", X[:, :3], **labels).is_refused("bad_input", "4 labels for 3 columns")
