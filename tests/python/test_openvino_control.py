"""Bodies, variables, open shapes and random numbers in OpenVINO IR."""

import numpy as np
import pytest
from openvino_models import CORE, EXACT, Fed, Graph, assert_matches, fed, files_of, floats, ops, ov

import tercel


def parameter(*shape, dtype=np.float32):
    return ops.parameter(list(shape), dtype)


def test_a_branch_takes_its_own_operands_and_orders_its_own_results():
    graph = Graph()
    flag, x, y = map(graph.operand, (Fed(np.array(True)), fed(2, 3), fed(3)))
    a, b, c = parameter(2, 3), parameter(3), parameter(3)
    then = [ops.result(a + b), ops.result(ops.relu(a))]
    otherwise = [ops.result(c * floats(1, 1)), ops.result(c * floats(4, 3))]
    branch = ops.if_op(flag)
    branch.set_then_body(ov.Model(then, [b, a]))
    branch.set_else_body(ov.Model(otherwise, [c]))
    branch.set_input(x, a, None)
    branch.set_input(y, b, c)
    outputs = branch.set_output(then[1], otherwise[0]), branch.set_output(then[0], otherwise[1])
    assert_matches(
        files_of(graph.model(*outputs)), graph.feeds, graph.feeds | {"x0": np.array(False)}
    )


def counting_loop(counter_shape):
    graph = Graph()
    operands = Fed(np.array(5)), Fed(np.array(True)), Fed(np.array(9)), fed(1, 3), floats(1, 3)
    trips, starts, bound, x, step = map(graph.operand, operands)
    counter, limit = parameter(*counter_shape, dtype=np.int64), parameter(dtype=np.int64)
    total, addend = parameter(1, 3), parameter(1, 3)
    grown = ops.tanh(total) + addend * ops.convert(counter, "f32")
    loop = ops.loop(trips, starts)
    loop.set_function(ov.Model([grown, ops.less(counter, limit)], [total, counter, addend, limit]))
    loop.set_special_body_ports([1, 1])
    loop.set_merged_input(total, x, grown.output(0))
    loop.set_invariant_input(addend, step)
    loop.set_invariant_input(limit, bound)
    last = loop.get_iter_value(grown.output(0), -1)
    each = loop.get_concatenated_slices(grown.output(0), 0, 1, 1, -1, 0)
    return files_of(graph.model(last, each)), graph.feeds


@pytest.mark.parametrize("counter_shape", [(), (1,)])
def test_a_loop_ends_by_its_count_or_by_its_condition(counter_shape):
    files, feeds = counting_loop(counter_shape)
    assert_matches(files, feeds, feeds | {"x0": np.array(-1)}, feeds | {"x2": np.array(1)})


@pytest.mark.parametrize("change", [{"x0": np.array(0)}, {"x1": np.array(False)}])
def test_a_loop_without_rounds_gives_its_start_and_no_rows(change):
    files, feeds = counting_loop(())
    last, each = tercel.load(files).prepare().run(feeds | change).values()
    np.testing.assert_array_equal(last, feeds["x3"])
    assert each.shape == (0, 3)


def test_a_loop_may_grow_what_it_carries():
    graph = Graph()
    trips, x = graph.operand(Fed(np.array(3))), graph.operand(fed(2), [-1])
    carried = parameter(-1)
    longer = ops.concat([carried, ops.sin(carried)], 0)
    loop = ops.loop(trips, graph.operand(True))
    loop.set_function(ov.Model([longer, ops.constant(True)], [carried]))
    loop.set_special_body_ports([-1, 1])
    loop.set_merged_input(carried, x, longer.output(0))
    assert_matches(files_of(graph.model(loop.get_iter_value(longer.output(0), -1))), graph.feeds)


@pytest.mark.parametrize("slicing", [(0, 1, 1, -1), (-1, -1, 1, 0), (0, 2, 2, -1), (-1, -2, 2, 0)])
def test_a_tensor_iterator_goes_over_slices(slicing):
    graph, length = Graph(), slicing[2]
    x, start = graph.operand(fed(2, 6, 3)), graph.operand(fed(2, length, 3))
    part, state = parameter(2, length, 3), parameter(2, length, 3)
    new = ops.tanh(ops.matmul(state, floats(3, 3), False, False) + part)
    iterator = ops.tensor_iterator()
    iterator.set_function(ov.Model([new], [part, state]))
    iterator.set_sliced_input(part, x, *slicing, 1)
    iterator.set_merged_input(state, start, new.output(0))
    each = iterator.get_concatenated_slices(new.output(0), *slicing, 1)
    model = graph.model(each, iterator.get_iter_value(new.output(0), -1))
    assert_matches(files_of(model), graph.feeds)


def stateful(graph, present):
    return files_of(ov.Model([ops.result(present)], [ops.assign(present, "v")], graph.parameters))


@pytest.mark.parametrize("has_start", [False, True])
def test_a_session_keeps_variables_from_run_to_run(has_start):
    graph = Graph()
    past = ops.read_value(*[ops.constant(floats(2, 3))] * has_start, "v", np.float32, [2, 3])
    files = stateful(graph, ops.add(ops.tanh(past), graph.operand(fed(2, 3))))
    session = tercel.load(files).prepare()
    request = CORE.compile_model(CORE.read_model(*files), "CPU", EXACT).create_infer_request()
    for run in range(5):
        if run == 3:
            session.reset_state()
            request.reset_state()
        (ours,) = session.run(graph.feeds).values()
        np.testing.assert_allclose(ours, request.infer(graph.feeds)[0], atol=1e-5, strict=True)


def test_a_cache_starts_empty_for_whatever_batch_comes():
    graph = Graph()
    x = graph.operand(fed(2, 3), [-1, 3])
    past = ops.read_value(ops.slice(x, [0], [0], [1], [1]), "v", np.float32, [-1, -1])
    session = tercel.load(stateful(graph, ops.concat([past, x], 1))).prepare()
    for count in (1, 2, 3):
        (cache,) = session.run(graph.feeds).values()
        np.testing.assert_array_equal(cache, np.tile(graph.feeds["x0"], count))


def test_open_axes_take_any_length():
    graph = Graph()
    x = graph.operand(fed(2, 3, 4), ov.PartialShape("[?,1..8,4]"))
    anything = graph.operand(fed(5), ov.PartialShape.dynamic())
    rows = ops.reduce_prod(ops.slice(ops.shape_of(x), [0], [2], [1]), [0], True)
    y = ops.reshape(x, ops.concat([rows, ops.constant([-1])], 0), False)
    files = files_of(graph.model(y, ops.shape_of(anything)))
    assert [each.shape for each in tercel.load(files).inputs] == [(None, None, 4), None]
    session = tercel.load(files).prepare()
    for x, other in ((floats(2, 3, 4), floats(5)), (floats(1, 7, 4), floats(2, 1))):
        rows, shape = session.run({"x0": x, "x1": other}).values()
        np.testing.assert_array_equal(rows, x.reshape(-1, 4))
        assert tuple(shape) == other.shape


def draws(kind, *operands, **attributes):
    graph = Graph()
    layer = graph.layer(kind, *operands, global_seed=1, op_seed=2, **attributes)
    session = tercel.load(files_of(graph.model(layer))).prepare()
    first, second = (next(iter(session.run(graph.feeds).values())) for _ in range(2))
    assert (first != second).any()
    return first


def test_uniform_numbers_fill_their_range():
    counts = np.bincount(draws("RandomUniform", [4000], -2, 2, output_type="i64") + 2)
    np.testing.assert_allclose(counts, [1000] * 4, rtol=0.1)
    x = draws("RandomUniform", [4000], 1.0, 3.0, output_type="f32")
    np.testing.assert_allclose(np.quantile(x, [0, 0.5, 1]), [1, 2, 3], atol=0.06)


@pytest.mark.parametrize("replaces", [False, True])
def test_classes_are_drawn_by_their_probabilities(replaces):
    chances = np.tile(np.array([0.1, 0.6, 0.3], np.float32), (4000, 1))
    settings = {"convert_type": "i32", "with_replacement": replaces, "log_probs": False}
    classes = draws("Multinomial", Fed(chances), 2, **settings)
    np.testing.assert_allclose(np.bincount(classes[:, 0]) / 4000, chances[0], atol=0.03)
    assert (classes[:, 0] == classes[:, 1]).any() == replaces
