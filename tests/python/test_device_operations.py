"""Users' own kernels on a GPU."""

import numpy as np
import pytest
from small_models import model_from, refusal
from test_device_sessions import GPU, on_gpu

import tercel

X = np.arange(12, dtype=np.float32).reshape(4, 3) % 5


DIALECT = GPU.split(":")[0]


def never(*_):
    pytest.fail("the CPU's function ran")


def like_first(source, cpu=never, name="mine", **options):
    return tercel.Operation(name, lambda x, *_: x, cpu, **{DIALECT: source}, **options)


@pytest.mark.parametrize("eager", [False, True])
def test_source_runs_on_the_device_with_its_gradient(eager):
    scale = like_first(
        "out0[i] = in0[i] * in1[i % in1_size];",
        gradient=lambda seed, _y, _x, factors: (scale(seed, factors), None),
        name='"); not $source\n',
    )
    factors = np.array([1, 2, 3, 4], np.float32)
    with tercel.modes(eager=eager, record=True):
        x = on_gpu(X)
        y = scale(x.T, factors)
        np.testing.assert_array_equal(tercel.grad(y, x), np.tile(factors, (3, 1)).T)
    assert y.device == GPU
    np.testing.assert_array_equal(y, X.T * factors)


def test_source_has_shapes_types_functions_and_several_results():
    def shape_rule(x):
        rows = x.shape[:-1]
        return [tercel.TensorType(dtype, rows) for dtype in (x.dtype, np.int64, x.dtype)]

    source = """
        FUNCTION bool beats(in0_type a, in0_type b) { return a > b; }
        ---
        const Index length = in0_shape[in0_rank - 1];
        Index best = 0;
        for (Index j = 1; j < length; ++j) {
          if (beats(in0[i * length + j], in0[i * length + best])) best = j;
        }
        out0[i] = in0[i * length + best];
        out1[i] = best;
        out2[i] = in0[i * length] + (sizeof "$name" - 6);  // a comment at the very end"""
    results = tercel.Operation("best", shape_rule, never, opencl=source, cuda=source)(on_gpu(X))
    for result, expected in zip(results, [X.max(1), X.argmax(1), X[:, 0]], strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_the_two_implementations_can_be_compared_in_one_graph():
    wrong = like_first("out0[i] = in0[i] + 1;", lambda x: x)
    x = tercel.tensor(X)
    assert ((wrong(x.to_device(GPU)) - wrong(x)).numpy() == 1).all()


def test_without_source_for_the_device_it_runs_on_the_host():
    y = like_first(None, np.negative, **{"opencl" if DIALECT == "cuda" else "cuda": "not this"})(
        on_gpu(X)
    )
    assert tercel.report_graph(y)["kernels"] == ["download", "host", "upload"]
    assert y.device == GPU
    np.testing.assert_array_equal(y, -X)


def test_a_mistake_in_the_source_shows_the_compilers_log():
    y = like_first("float x = in0[i];\nout0[i] = misspelt;")(on_gpu(X))
    with refusal(
        "unsupported", "mine", "source(2)" if DIALECT == "cuda" else "source:2", "misspelt"
    ):
        y.numpy()


def test_a_models_own_operator_runs_on_the_device():
    file = model_from("g (float[4, 3] x) => (float[4, 3] y) { y = Mine(x) }")
    model = tercel.load(file, operators={"Mine": like_first("out0[i] = in0[i] + 1;")})
    np.testing.assert_array_equal(model.prepare(GPU).run({"x": X})["y"], X + 1)
