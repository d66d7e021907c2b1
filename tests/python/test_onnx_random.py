"""The random operators have the right distributions, and draw anew on each run."""

import math

import numpy as np
import pytest
from onnx import TensorProto
from operator_checks import BACKENDS, Step, serialize
from small_models import declare

import tercel

COUNT = 40_000
# Kolmogorov's distance exceeds this once in a billion samples of that size.
GREATEST_DISTANCE = math.sqrt(math.log(2e9) / 2 / COUNT)
FLOATS = {
    "float16": TensorProto.FLOAT16,
    "float32": TensorProto.FLOAT,
    "float64": TensorProto.DOUBLE,
}


def session_of(step, *dtypes, backend="native"):
    outputs = [declare(name, dtype, None) for name, dtype in zip(step.results, dtypes, strict=True)]
    model = serialize(step.nodes, step.inputs, outputs, step.weights, step.opset)
    return tercel.load(model).prepare(backend=backend)


def draw(step, *dtypes, backend="native"):
    return list(session_of(step, *dtypes, backend=backend).run(step.inputs).values())


def distance_from_uniform(values):
    return np.abs(np.sort(values, axis=None) - np.linspace(0, 1, values.size)).max()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_and_normal(dtype, backend):
    like = np.zeros((2, COUNT // 2), dtype)
    stated = {"shape": like.shape, "dtype": FLOATS[dtype], "seed": 1.0}
    for step in (
        Step("RandomUniform", low=-1.0, high=3.0, **stated),
        Step("RandomUniformLike", like, low=-1.0, high=3.0, seed=2.0),
    ):
        (y,) = draw(step, dtype, backend=backend)
        assert (y.shape, y.dtype) == (like.shape, like.dtype)
        assert ((y >= -1) & (y < 3)).all()
        assert distance_from_uniform((y.astype(float) + 1) / 4) < GREATEST_DISTANCE
    for step in (
        Step("RandomNormal", mean=1.0, scale=2.0, **stated),
        Step("RandomNormalLike", like, mean=1.0, scale=2.0, seed=2.0),
    ):
        (y,) = draw(step, dtype, backend=backend)
        shares = (1 + np.vectorize(math.erf)((y.astype(float) - 1) / math.sqrt(8))) / 2
        assert distance_from_uniform(shares) < GREATEST_DISTANCE
        assert abs(np.corrcoef(y)[0, 1]) < 0.05


def test_bernoulli():
    chances = np.float32([0, 0.1, 0.75, 1])
    (y,) = draw(
        Step("Bernoulli", np.tile(chances, (COUNT, 1)), dtype=TensorProto.BOOL, seed=1.0), "bool"
    )
    np.testing.assert_allclose(y.mean(0), chances, atol=GREATEST_DISTANCE)
    assert (y[:, [0, 3]] == [False, True]).all()


def test_multinomial():
    chances = np.float32([[0, 0.5, 0, 0.2, 0.3, 0], [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]])
    with np.errstate(divide="ignore"):
        logits = np.log(chances) + 200
    (y,) = draw(Step("Multinomial", logits, sample_size=COUNT, seed=1.0), "int32")
    shares = np.array([np.bincount(row, minlength=6) for row in y]) / COUNT
    np.testing.assert_allclose(shares, chances, atol=GREATEST_DISTANCE)
    assert not shares[chances == 0].any()


def test_dropout_in_training():
    x = np.linspace(1, 2, COUNT, dtype=np.float32)
    y, kept = draw(
        Step("Dropout", x, np.float32(0.75), np.True_, results=2, seed=1), "float32", "bool"
    )
    assert abs(kept.mean() - 0.25) < GREATEST_DISTANCE
    np.testing.assert_array_equal(y, np.where(kept, 4 * x, 0))


def test_each_run_draws_anew():
    session = session_of(Step("RandomNormal", shape=[100], seed=1.0), "float32")
    assert len({session.run({})["y0"].tobytes() for _ in range(5)}) == 5


def test_a_seed_gives_each_session_the_same_numbers():
    def numbers(seed, backend):
        step = Step("RandomUniform", shape=[100], seed=seed)
        return draw(step, "float32", backend=backend)[0].tolist()

    assert numbers(1.0, "native") == numbers(1.0, "reference") != numbers(1.5, "native")
