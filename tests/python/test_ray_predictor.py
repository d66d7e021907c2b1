"""The parts of `tercel.ray` that need no cluster."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from small_models import check_dense, dense_input, dense_layer, model_from, refusal

import tercel
from tercel.ray import Predictor, deployment, granted_threads, predict
from tercel.ray._batching import Batcher

DENSE = tercel.load(dense_layer())


def model(text):
    return tercel.load(model_from(text))


def negation(dtype, shape="n"):
    return model(f"g ({dtype}[{shape}] x) => ({dtype}[{shape}] y) {{ y = Neg(x) }}")


def column_of(*rows):
    column = np.empty(len(rows), object)
    column[:] = [np.array(row) for row in rows]
    return column


def test_importing_tercel_does_not_import_ray():
    script = "import sys, tercel; assert 'ray' not in sys.modules; sys.modules['ray'] = None\n"
    command = [sys.executable, "-c", script + "import tercel.ray"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "tercel.ray needs Ray: pip install" in done.stderr


def test_outside_a_worker_the_threads_are_left_open():
    assert granted_threads() is None
    assert Predictor(DENSE).session.stats()["threads"] == DENSE.prepare().stats()["threads"]
    assert Predictor(DENSE, options={"threads": 5}).session.stats()["threads"] == 5


def test_columns_that_feed_no_input_are_kept():
    x = dense_input(5)
    results = Predictor(DENSE)({"id": np.arange(5), "x": x.astype(np.float64)})
    assert results.pop("id").tolist() == [0, 1, 2, 3, 4]
    check_dense(results, x)


def test_columns_are_renamed_and_chosen():
    batch = {"id": np.arange(2), "other": np.arange(2), "features": dense_input(2)}
    predictor = Predictor(DENSE, inputs={"x": "features"}, outputs={"y": "score"}, keep=["id"])
    results = predictor(batch)
    assert list(results) == ["id", "score"]
    np.testing.assert_array_equal(results["score"], DENSE.prepare().run({"x": dense_input(2)})["y"])


def test_a_tables_columns_are_stacked():
    batch = {"a": np.array([1, 2]), "b": np.array([0.5, 1.5])}
    both = Predictor(negation("float", "n, 2"), inputs={"x": ["b", "a"]})
    assert both(batch)["y"].tolist() == [[-0.5, -1], [-1.5, -2]]
    one = Predictor(negation("float", "n, 1"), inputs={"x": "a"})
    assert one(batch)["y"].tolist() == [[-1], [-2]]


def test_a_column_of_lists_needs_rows_of_one_shape():
    predictor = Predictor(negation("int32", "n, k"))
    assert predictor({"x": column_of([1, 2], [3, 4])})["y"].tolist() == [[-1, -2], [-3, -4]]
    with refusal("bad_input", 'column "x" has rows of different shapes'):
        predictor({"x": column_of([1, 2], [3])})


@pytest.mark.parametrize("fixed", [1, 3, 8])
def test_a_model_with_a_fixed_batch_takes_any_count_of_rows(fixed):
    results = Predictor(negation("int64", fixed))({"x": np.arange(7)})
    assert results["y"].tolist() == [0, -1, -2, -3, -4, -5, -6]


def test_strings_and_maps_become_columns():
    labelled = model("""g (string[n] name, float[n, 2] p)
        => (string[n] same, seq(map(int64, float)) z)
        { same = Identity(name)  z = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 8]>(p) }""")
    results = Predictor(labelled)({"name": np.array(["a", "é"]), "p": np.eye(2)})
    assert results["same"].tolist() == ["a", "é"]
    assert results["z"].tolist() == [{"7": 1, "8": 0}, {"7": 0, "8": 1}]


@pytest.mark.parametrize(
    ("dtype", "values", "phrase"),
    [
        ("int32", [1.5], 'holds float64, but input "x" takes int32'),
        ("int32", [1, 2**31], "holds 2147483648, which does not fit the int32"),
        ("float", [1e39], "which does not fit the float32"),
        ("float", ["1"], "holds <U1"),
        ("float", [1, None], "holds missing or mixed values"),
    ],
)
def test_a_value_that_would_change_is_refused(dtype, values, phrase):
    with refusal("bad_input", 'column "x"', phrase):
        Predictor(negation(dtype))({"x": np.array(values)})


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"inputs": {"z": "x"}}, 'the model has no input "z"; there are "x", "bias"'),
        ({"outputs": ["z"]}, 'the model has no output "z"; there are "y", "product"'),
        ({"inputs": {"x": "z"}}, 'input "x" finds no column "z"; there are "id", "x"'),
        ({"keep": ["z"]}, 'nothing to keep in a column "z"'),
        ({"outputs": {"y": "id"}}, 'output "y" would replace the column "id"'),
    ],
)
def test_a_wrong_name_is_refused(settings, phrase):
    with refusal("bad_input", phrase):
        Predictor(DENSE, **settings)({"id": np.arange(2), "x": dense_input(2)})


def test_what_can_be_refused_before_a_worker_starts_is():
    with refusal("bad_input", 'no input "z"'):
        predict(None, DENSE, inputs={"z": "x"})
    with refusal("bad_input", "must be a tercel.Model", "not Session"):
        predict(None, DENSE.prepare())
    with refusal("unsupported", "state cannot be carried"):
        deployment(DENSE, options={"state": {"y": "x"}})
    with refusal("unsupported", 'cannot be batched: input "x" has no open first axis'):
        deployment(negation("float", 1), max_batch_size=4)


def test_an_output_without_rows_is_refused():
    total = model("g (float[n] x) => (float[n] y, float[1] sum) { y = Neg(x)  sum = ReduceSum(x) }")
    with refusal("bad_input", 'output "sum" is of shape [1] for a batch of 3 rows'):
        Predictor(total)({"x": np.ones(3)})
    assert list(Predictor(total, outputs=["y"])({"x": np.ones(3)})) == ["y"]


def test_a_models_own_variables_start_afresh_in_each_run():
    counter = tercel.load(Path(__file__).parent / "pytorch_archives" / "Counter_exported.pt2")
    (info,) = counter.inputs
    batch = {info.name: np.ones(info.shape, info.dtype)}
    session, predictor = counter.prepare(), Predictor(counter)
    first, second = session.run(batch), session.run(batch)
    assert str(first) != str(second)
    for _ in range(2):
        np.testing.assert_equal(predictor(batch), first)


def batcher_of(text):
    """And the count of rows in each of its runs."""
    loaded, sizes = model(text), []
    session = loaded.prepare()

    def run(inputs):
        sizes.append(len(inputs["x"]))
        return session.run(inputs)

    return Batcher(loaded, run), sizes


LOOK_UP = """g (int64[n, k] x) => (float[n, k] y) <float[4] table = {0, 10, 20, 30}>
    { y = Gather(table, x) }"""


def requests_of(*values):
    return [{"x": np.array(x)} for x in values]


def test_requests_of_one_shape_are_joined():
    batcher, sizes = batcher_of(LOOK_UP)
    answers = batcher.run(requests_of([[1]], [[3, 0]], [[2], [3]]))
    assert [each["y"].tolist() for each in answers] == [[[10]], [[30, 0]], [[20], [30]]]
    assert sizes == [3, 1]
    assert answers[0]["y"].base is None


def test_an_error_reaches_only_its_caller():
    batcher, _ = batcher_of(LOOK_UP)
    first, second, third = batcher.run(requests_of([[1]], [[99]], [[2]]))
    assert (first["y"].tolist(), third["y"].tolist()) == ([[10]], [[20]])
    with refusal("bad_input", "99"):
        raise second


def test_a_model_that_mixes_its_rows_is_never_batched():
    batcher, _ = batcher_of("g (float[n] x) => (float[n] y) { m = ReduceMean(x)  y = Sub(x, m) }")
    with pytest.warns(UserWarning, match="requests run alone"):
        answers = batcher.run(requests_of(*np.float32([[1, 3], [10, 30]])))
    assert [each["y"].tolist() for each in answers] == [[-1, 1], [-10, 10]]
