"""The array API's functions against NumPy's, and their gradients against finite differences."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tensor_cases import CASES, finite_differences, operands

import tercel

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.1, 2.5, -2.5, -7.0, 8.0, 1000.0, 1e30, np.inf, -np.inf, np.nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_same(found, expected, tolerance=0):
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if tolerance:
        np.testing.assert_allclose(found.numpy(), expected, rtol=tolerance, atol=tolerance / 10)
    else:
        np.testing.assert_array_equal(found.numpy(), expected)


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    for dtype, tolerance in (np.float32, 2e-5), (np.float64, 1e-12):
        inputs = operands(dtype)
        found = CASES[name](tercel, *map(tercel.tensor, inputs))
        assert_same(found, CASES[name](np, *inputs), tolerance)


@pytest.mark.parametrize("name", CASES)
def test_gradients(name):
    inputs = operands()
    sources = [tercel.tensor(x) for x in inputs]
    result = CASES[name](tercel, *sources)
    seed = np.random.default_rng(1).normal(size=result.shape)
    expected = finite_differences(lambda *x: np.sum(CASES[name](np, *x) * seed), inputs)
    for found, slope in zip(tercel.grad(result, sources, seed), expected, strict=True):
        assert_same(found, slope, 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "name",
    """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan log
    log10 log1p log2 logical_not negative positive reciprocal round sign signbit sin sinh sqrt
    square tan tanh trunc add atan2 copysign divide equal floor_divide greater greater_equal hypot
    less less_equal logaddexp logical_and logical_or logical_xor maximum minimum multiply
    nextafter not_equal pow remainder subtract""".split(),  # noqa: SIM905
)
def test_special_floats(name, dtype):
    x = np.array(SPECIAL, dtype)
    inputs = [x[:, None], x][: getattr(np, name).nin if name != "round" else 1]
    expected = getattr(np, name)(*inputs)
    if name == "floor_divide":  # the standard follows IEEE 754 here, and NumPy follows Python
        expected = np.where(np.isinf(x) | np.isinf(x[:, None]), np.floor(x[:, None] / x), expected)
    found = getattr(tercel, name)(*inputs)
    is_exact = expected.dtype == bool or name == "nextafter"
    assert_same(found, expected, 0 if is_exact else 20 * np.finfo(dtype).eps)
    if name in ("atan2", "copysign", "trunc", "nextafter", "remainder"):
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(found)[zeros], np.signbit(expected)[zeros])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_logarithm_of_a_power_is_whole(dtype):
    exponents = np.arange(-30, 31).astype(dtype)
    assert_same(tercel.log2(2**exponents), exponents)
    assert_same(tercel.log10((10.0 ** np.arange(11)).astype(dtype)), exponents[30:41])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(dtype):
    limits = np.iinfo(dtype)
    x = np.array([0, 1, 2, 7, 100, -1, -2, -100, limits.min + 1]).astype(dtype)
    x = np.append(x, np.array([limits.max], dtype))
    for name in "add", "subtract", "multiply", "floor_divide", "remainder", "bitwise_xor", "less":
        assert_same(getattr(tercel, name)(x[:, None], x[1:]), getattr(np, name)(x[:, None], x[1:]))
    counts = np.array([0, 1, 5, limits.bits - 1, limits.bits, 100], dtype)
    assert_same(tercel.tensor(x)[:, None] << counts, x[:, None] << counts)
    assert_same(tercel.tensor(x)[:, None] >> counts, x[:, None] >> counts)
    assert_same(~tercel.tensor(x), ~x)
    assert_same(tercel.tensor(x) - int(limits.max), x - limits.max)
    assert_same(tercel.sum(x), np.sum(x))
    with pytest.raises(tercel.Error, match=r"is not a value of|does not fit"):
        tercel.tensor(x) + (int(limits.max) + 1)


def test_promotion():
    for kind in INTEGERS, ["float16", "float32", "float64"]:
        for a, b in itertools.product(kind, kind):
            if np.result_type(a, b).kind == "f" and kind is INTEGERS:
                with pytest.raises(tercel.Error, match="no type holds both"):
                    tercel.result_type(a, b)
            else:
                total = tercel.ones(1, dtype=a) + tercel.ones(1, dtype=b)
                assert total.dtype == np.result_type(a, b)
                assert tercel.can_cast(a, b) == np.can_cast(a, b)
    half, whole = tercel.ones(2, dtype=tercel.float16), tercel.arange(2)
    assert (half * whole * (whole > 0) * np.float64(2) * 1.5).dtype == tercel.float16
    assert {x.dtype for x in (whole * 0.5, whole / 2, tercel.sin(whole))} == {tercel.float32}
    assert tercel.result_type(tercel.bfloat16, half) == tercel.float32


def test_creation():
    assert_same(tercel.arange(5), np.arange(5))
    assert_same(tercel.arange(2**62, 2**62 - 9, -4), np.arange(2**62, 2**62 - 9, -4))
    assert_same(tercel.arange(1, 2, 0.3), np.arange(1, 2, 0.3).astype("f"))
    assert_same(tercel.arange(3, 1), np.arange(3, 1))
    assert_same(tercel.linspace(-1, 2, 7, dtype="float64"), np.linspace(-1, 2, 7))
    assert_same(tercel.linspace(0, 1, 4, endpoint=False), np.array([0, 0.25, 0.5, 0.75], "f"))
    assert_same(tercel.eye(2, 4, k=1), np.eye(2, 4, k=1, dtype="f"))
    assert_same(tercel.full(2, 2**64 - 1, dtype="uint64"), np.full(2, 2**64 - 1, "uint64"))
    assert_same(tercel.ones_like(tercel.zeros((2, 0), dtype=bool)), np.ones((2, 0), bool))


SHAPES = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)


@settings(max_examples=40)
@given(data=st.data(), shape=SHAPES, keepdims=st.booleans())
def test_reductions(data, shape, keepdims):
    x = data.draw(arrays.arrays("f", shape, elements=st.sampled_from([0, 1, -2, 0.5, np.nan])))
    axes = data.draw(st.none() | arrays.valid_tuple_axes(len(shape)))
    names = ["sum", "prod", "mean", "var", "all", "any", "count_nonzero"]
    for name in names + (["max", "min"] if x.size else []):
        expected = getattr(np, name)(x, axis=axes, keepdims=keepdims)
        assert_same(getattr(tercel, name)(x, axis=axes, keepdims=keepdims), expected, 1e-5)
    axis = axes[0] if axes else None
    for name in ["argmax", "argmin"] if x.size else []:
        expected = getattr(np, name)(x, axis=axis, keepdims=keepdims)
        assert_same(getattr(tercel, name)(x, axis=axis, keepdims=keepdims), expected)


@settings(max_examples=30)
@given(st.lists(st.sampled_from(SPECIAL)), st.sampled_from(["left", "right"]))
def test_searching_and_sorting(numbers, side):
    x, sought = np.array(numbers), np.array(SPECIAL)
    assert_same(tercel.argsort(x), np.argsort(x, stable=True))
    found = tercel.searchsorted(tercel.sort(x), sought, side=side)
    assert_same(found, np.searchsorted(np.sort(x), sought, side))
    assert_same(tercel.isin(sought, x), np.isin(sought, x))
    assert_same(tercel.nonzero(x)[0], np.nonzero(x)[0])
    for part, expected in zip(tercel.unique_all(x), np.unique_all(x), strict=True):
        assert_same(part, expected)


@st.composite
def keys(draw, shape):
    """Any mixture of integers, slices, new axes, an ellipsis, index arrays and masks."""
    entries, axis = [], 0
    while axis < len(shape):
        extent = shape[axis]
        kind = draw(st.sampled_from(["slice", "mask", "new", *["int", "array"] * (extent > 0)]))
        if kind == "mask":
            covered = shape[axis : axis + draw(st.integers(0, 2))]
            entries.append(draw(arrays.arrays(bool, covered)))
            axis += len(covered)
        elif kind == "new":
            entries += [None] * (len(entries) < 4)
        else:
            positions = st.integers(-extent, max(extent - 1, 0))
            lists = arrays.arrays(int, st.sampled_from([(), (2,), (3, 1)]), elements=positions)
            entries.append(
                draw({"slice": st.slices(extent), "int": positions, "array": lists}[kind])
            )
            axis += 1
    first = draw(st.integers(0, len(entries)))
    return (*entries[:first], *draw(st.sampled_from([(), (...,)])), *entries[first + 1 :])


@settings(max_examples=300)
@given(data=st.data(), shape=SHAPES)
def test_indexing_and_assignment(data, shape):
    x = np.arange(np.prod(shape), dtype="f").reshape(shape)
    key, tensor = data.draw(keys(shape)), tercel.tensor(x)
    try:
        expected = x[key]
    except IndexError:
        with pytest.raises(tercel.Error):
            tensor[key]
        return
    try:
        found = tensor[key]
    except tercel.Error as error:  # NumPy checks no index of an empty result
        assert expected.size == 0, error  # noqa: PT017
        return
    assert_same(found, expected)
    x[key] = tensor[key] = data.draw(st.sampled_from([-1, -1 - expected]))
    assert_same(tensor, x)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: x + x.T, r"\[2, 3\] and \[3, 2\]"),
        (lambda x: x @ x, "cannot multiply"),
        (lambda x: x & x, "float32"),
        (lambda x: x[2], "index 2 is outside"),
        (lambda x: x[:, [0, -4]], "index -4 is outside"),
        (lambda x: x[0, 0, 0], "too many"),
        (lambda x: x[..., ...], "one ellipsis"),
        (lambda x: x[::0], "step"),
        (lambda x: x[x], "must be integers"),
        (lambda x: x[x.T > 0], "mask"),
        (lambda x: x["a"], "an index must be"),
        (lambda x: x.__iadd__(x[:, None]), "augmented assignment"),
        (lambda x: x.__setitem__(0, x), "cannot broadcast"),
        (lambda x: tercel.arange(3).__setitem__(0, x[0, 0]), "cannot assign floats"),
        (lambda x: tercel.sum(x, axis=(0, -2)), "repeat"),
        (lambda x: tercel.sum(x, axis=2**32), "axis"),
        (lambda x: tercel.max(x[:0]), "empty"),
        (lambda x: tercel.reshape(x, (4, -1)), "cannot reshape"),
        (lambda x: tercel.stack([x, x.T]), "cannot stack"),
        (lambda x: tercel.repeat(x, -1), "-1 times"),
        (lambda x: tercel.astype(x, complex), "not a type"),
        (float, "not one number"),
        (lambda _: tercel.tensor([[1], [2, 3]]), "cannot be a tensor"),
        (lambda _: tercel.tensor(["1"], dtype="float32"), "real numbers"),
        (lambda _: tercel.tensor(None), "not None"),
        (lambda _: tercel.zeros(-1), "-1"),
        (lambda x: tercel.tensor(x, device="tpu"), "tpu"),
    ],
)
def test_a_mistake_is_refused_at_once(mistake, message):
    with pytest.raises(tercel.Error, match=message):
        mistake(tercel.ones((2, 3)) * 2)
