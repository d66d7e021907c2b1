"""Arrays that stay bound to a session, and a session's statistics."""

import numpy as np
import pytest
from small_models import check_dense, dense_input, dense_layer, model_from, refusal

import tercel


def test_a_binding_reuses_its_arrays_until_their_shapes_change():
    binding = tercel.load(dense_layer()).prepare().bind({"x": dense_input(3)})
    first = binding.run()
    check_dense(first, dense_input(3))

    binding.inputs["x"][...] = dense_input(3, seed=1)
    assert np.shares_memory(binding.run()["y"], first["y"])
    check_dense(first, dense_input(3, seed=1))

    bias = np.ones(300, np.float32)
    binding.set_input("x", dense_input(5))
    binding.set_input("bias", bias)
    check_dense(binding.run(), dense_input(5), bias)
    check_dense(binding.outputs, dense_input(5), bias)
    check_dense(first, dense_input(3, seed=1))


def test_a_binding_follows_shapes_that_depend_on_values():
    model = tercel.load(model_from("g (float[n] x) => (int64[1, k] y) { y = NonZero(x) }"))
    binding = model.prepare().bind()
    for values in ([1, 0, 1], [0, 0, 1], [1, 1, 1]):
        binding.set_input("x", np.array(values, np.float32))
        np.testing.assert_array_equal(binding.run()["y"], np.nonzero(values))


def test_a_binding_continues_the_sessions_state():
    text = """g (float[2] x, float[2] sum) => (float[2] y, float[2] next) {
        next = Add(x, sum)  y = Neg(next) }"""
    session = tercel.load(model_from(text)).prepare(state={"next": "sum"})
    binding = session.bind({name: np.zeros(2, np.float32) for name in ("x", "sum")})
    binding.run()
    binding.clear()
    binding.set_input("x", np.array([1, 2], np.float32))
    for step in (1, 2, 3):
        assert {name: y.tolist() for name, y in binding.run().items()} == {"y": [-step, -2 * step]}


def test_a_binding_takes_strings():
    model = tercel.load(model_from("g (string[n] x) => (string[n] y) { y = StringConcat(x, x) }"))
    binding = model.prepare().bind({"x": np.array(["a", "é"], object)})
    first = binding.run()["y"]
    binding.set_input("x", np.array(["b", "cd"], object))
    assert (first.tolist(), binding.run()["y"].tolist()) == (["aa", "éé"], ["bb", "cdcd"])


def test_a_binding_refuses_by_name():
    binding = tercel.load(dense_layer()).prepare().bind()
    with refusal("bad_input", 'input "x" is missing'):
        binding.run()
    with refusal("bad_input", 'no input "z"'):
        binding.set_input("z", dense_input(1))
    with refusal("bad_input", "[1, 3]", "[batch, 200]"):
        binding.set_input("x", np.zeros((1, 3), np.float32))


@pytest.mark.parametrize("runs", [0, 3, 52])
def test_statistics_add_up(runs, capsys):
    session = tercel.load(dense_layer()).prepare(record_times=True)
    for _ in range(runs):
        session.run({"x": dense_input(1)})
    stats = session.stats()
    assert (stats["iterations"], stats["warmup_iter"]) == (runs, runs // 5)
    assert stats["too_few_runs"] == (runs < 10)
    assert stats["total_time"] == pytest.approx(stats["warmup_time"] + stats["remain_time"])
    assert stats["avg_time"] * (runs - runs // 5) == pytest.approx(stats["remain_time"])
    assert (stats["p50_time"] > 0) == (runs > 0)
    assert stats["p50_time"] <= stats["p90_time"] <= stats["p99_time"] <= stats["remain_time"]
    assert session.clone().stats()["iterations"] == 0

    session.print_stats()
    report = capsys.readouterr().out
    assert "native on cpu" in report
    assert (f"Runs     {runs} in" if runs else "No runs") in report
