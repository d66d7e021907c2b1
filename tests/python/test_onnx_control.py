"""Branches, loops, sequences and local functions, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from operator_checks import BACKENDS, floats, longs

import tercel

HEADER = '<ir_version: 10, opset_import: ["" : {}, "local" : 1]>'


def parse(text, opset=21):
    return onnx.parser.parse_model(HEADER.format(opset) + text).SerializeToString()


def assert_same(actual, expected):
    if isinstance(expected, list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif expected is None:
        assert actual is None
    else:
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-5, strict=True)


def agree(text, *feeds, opset=21):
    """Runs all feeds twice in one session for each backend, and gives the last session."""
    model = parse(text, opset)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    peer = onnxruntime.InferenceSession(model, options)
    for backend in BACKENDS:
        session = tercel.load(model).prepare(backend=backend)
        for feed in feeds * 2:
            arrays = {k: np.asarray(v) if np.isscalar(v) else v for k, v in feed.items()}
            assert_same(list(session.run(arrays).values()), peer.run(None, arrays))
    return session


def plans(session):
    return session.stats()["plans_made"]


BRANCH = """
g (float[N] x, int64 n) => (float[?] y) {
  zero = Constant<value_int = 0>()
  positive = Greater(n, zero)
  e = Exp(x)
  y = If(positive) <
    then_branch = a () => (float[?] t) { t = Add(e, x) },
    else_branch = b () => (float[?] u) { u = Concat<axis = 0>(e, x) }>
}"""


def test_a_branch_on_an_input_takes_one_plan_for_each_way():
    session = agree(BRANCH, *({"x": floats(50), "n": np.int64(n)} for n in range(-5, 5)))
    assert plans(session) == 2


def test_a_branch_on_a_computed_value_reuses_its_plans():
    text = """
    g (float[N] x) => (float[?] y, float[N] e) {
      e = Tanh(x)
      total = ReduceSum<keepdims = 0>(e)
      zero = Constant<value_float = 0.0>()
      positive = Greater(total, zero)
      y = If(positive) <
        then_branch = a () => (float[?] t) { t = Mul(e, total) },
        else_branch = b () => (float[?] u) {
          found = NonZero(e) f = Cast<to = 1>(found) u = Squeeze(f) }>
    }"""
    feeds = [{"x": floats(100, seed=seed)} for seed in range(12)]
    assert plans(agree(text, *feeds)) <= 5


def test_the_branch_that_is_not_taken_may_be_impossible():
    text = """
    g (float[N] x, bool c) => (float[?] y) {
      y = If(c) <
        then_branch = a () => (float[?] t) { t = Identity(x) },
        else_branch = b () => (float[?] u) { s = Constant<value_ints = [7]>() u = Reshape(x, s) }>
    }"""
    session = agree(text, {"x": floats(3), "c": True}, {"x": floats(7), "c": False})
    with pytest.raises(tercel.Error, match=r'node "y" \(If.*node "u" \(Reshape'):
        session.run({"x": floats(3), "c": np.array(False)})


LOOP = """
g (float[T, 4] x, float[4, 4] w, int64 n) =>
    (float[1, 4] last, float[?, 1, 4] all, int64[?] counts) {
  go = Constant<value = bool {1}>()
  start = Constant<value = float[1, 4] {0, 0, 0, 0}>()
  one = Constant<value_ints = [1]>()
  last, all, counts = Loop(n, go, start) <body = b (int64 i, bool c, float[1, 4] h) =>
      (bool c2, float[1, 4] next, float[1, 4] seen, int64 count) {
    from = Reshape(i, one)
    to = Add(from, one)
    row = Slice(x, from, to)
    p = MatMul(h, w)
    s = Add(p, row)
    next = Tanh(s)
    seen = Identity(h)
    c2 = Identity(c)
    count = Identity(i)
  }>
}"""


def test_a_loop_plans_its_body_once_however_many_rounds_it_has():
    feeds = [{"x": floats(40, 4), "w": floats(4, 4) / 4, "n": np.int64(n)} for n in (0, 1, 40, -3)]
    assert plans(agree(LOOP, *feeds)) <= 3


def test_a_loop_may_grow_what_it_carries_and_stop_on_a_condition():
    text = """
    g (float[N] x, float limit) => (float[?] y) {
      go = Constant<value = bool {1}>()
      y = Loop("", go, x) <body = b (int64 i, bool c, float[?] v) => (bool more, float[?] w) {
        a = Abs(v)
        w = Concat<axis = 0>(v, a)
        size = ReduceL1<keepdims = 0>(w)
        more = Less(size, limit)
      }>
    }"""
    agree(text, *({"x": floats(3), "limit": np.float32(limit)} for limit in (0, 30, 5000)))


def test_a_loop_with_only_a_count_ignores_its_condition_as_the_standard_says():
    text = """
    g (int64 n) => (int64[?] y) {
      y = Loop(n, "") <body = b (int64 i, bool c) => (bool stop, int64 count) {
        stop = Constant<value = bool {0}>()
        count = Identity(i)
      }>
    }"""
    assert tercel.load(parse(text)).prepare().run({"n": np.array(3)})["y"].tolist() == [0, 1, 2]


def test_loops_nest_and_their_names_hide_outer_ones():
    text = """
    g (float[2] x, int64 n) => (float[2] y) {
      go = Constant<value = bool {1}>()
      y = Loop(n, go, x) <body = outer (int64 i, bool c, float[2] v) => (bool c1, float[2] w) {
        c1 = Identity(c)
        w = Loop(i, c, v) <body = inner (int64 j, bool d, float[2] x) => (bool d1, float[2] z) {
          d1 = Identity(d)
          odd = Cast<to = 9>(j)
          z = If(odd) <then_branch = a () => (float[2] t) { t = Add(x, v) },
                       else_branch = b () => (float[2] u) { u = Sin(x) }>
        }>
      }>
    }"""
    agree(text, {"x": floats(2), "n": np.int64(5)}, {"x": floats(2, seed=1), "n": np.int64(2)})


def test_rounds_that_stack_different_shapes_are_refused():
    text = """
    g (int64 n) => (int64[?, ?] y) {
      one = Constant<value_int = 1>()
      y = Loop(n, "") <body = b (int64 i, bool c) => (bool c1, int64[?] r) {
        c1 = Identity(c)
        r = Range(one, i, one)
      }>
    }"""
    with pytest.raises(tercel.Error, match=r"round 2 gives int64\[1\] where the first gave"):
        tercel.load(parse(text)).prepare().run({"n": np.array(4)})


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("directions", [(0, 0), (1, 0), (0, 1)])
def test_scan_follows_its_axes_and_directions(axis, directions):
    text = f"""
    g (float[?] s, float[?, ?] x) => (float[?] total, float[?, ?] y) {{
      total, y = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [{axis}],
          scan_output_axes = [{axis}], scan_input_directions = [{directions[0]}],
          scan_output_directions = [{directions[1]}],
          body = b (float[?] sum, float[?] row) => (float[?] next, float[?] out) {{
        next = Add(sum, row)
        out = Mul(next, row)
      }}>
    }}"""
    agree(text, {"s": floats(5 if axis == 0 else 3), "x": floats(3, 5)})


def test_scan_8_takes_a_length_for_each_entry_of_its_batch():
    text = """
    g (int64[2] n, float[2, 3] s, float[2, 4, 3] x) => (float[2, 3] total, float[2, 4, 3] y) {
      total, y = Scan(n, s, x) <num_scan_inputs = 1, directions = [1],
          body = b (float[3] sum, float[3] row) => (float[3] next, float[3] out) {
        next = Add(sum, row)
        out = Identity(next)
      }>
    }"""
    agree(text, {"n": longs(4, 2), "s": floats(2, 3), "x": floats(2, 4, 3)}, opset=8)


def test_a_sequence_that_is_appended_to_twice_keeps_both_results():
    text = """
    g (float[?] x, int64 n) => (float[?] a, float[?] b, int64 size) {
      go = Constant<value = bool {1}>()
      none = SequenceEmpty()
      many = Loop(n, go, none) <body = b (int64 i, bool c, seq(float[?]) s) =>
          (bool c1, seq(float[?]) t) {
        c1 = Identity(c)
        f = Cast<to = 1>(i)
        item = Add(x, f)
        t = SequenceInsert(s, item)
      }>
      negated = Neg(x)
      with_x = SequenceInsert(many, x)
      with_negated = SequenceInsert(many, negated)
      a = ConcatFromSequence<axis = 0>(with_x)
      b = ConcatFromSequence<axis = 0>(with_negated)
      size = SequenceLength(many)
    }"""
    agree(text, *({"x": floats(2), "n": np.int64(n)} for n in (0, 3, 300)))


def test_sequences_and_optionals_enter_and_leave():
    text = """
    g (seq(float[?]) s, optional(float[?]) o, int64 at) =>
        (seq(float[?]) t, float[?] item, bool has) {
      has = OptionalHasElement(o)
      item = SequenceAt(s, at)
      t = If(has) <
        then_branch = a () => (seq(float[?]) u) {
          v = OptionalGetElement(o) u = SequenceInsert(s, v, at) },
        else_branch = b () => (seq(float[?]) w) { w = SequenceErase(s, at) }>
    }"""
    items = [floats(1), floats(2), floats(3)]
    feeds = [{"s": items, "o": o, "at": np.int64(at)} for o in (None, floats(4)) for at in (0, -1)]
    session = agree(text, *feeds)
    with pytest.raises(tercel.Error, match="position 3 is out of range"):
        session.run({"s": items, "at": np.array(3)})


def test_outputs_share_memory_with_nothing():
    text = """
    g (float[N] x) => (float[N] same, int64[1, ?] a, int64[1, ?] b, float[2] k) {
      same = Identity(x)
      a = NonZero(x)
      b = Identity(a)
      k = Constant<value_floats = [1.0, 2.0]>()
    }"""
    session = tercel.load(parse(text)).prepare()
    x = floats(40)
    first, second = session.run({"x": x}), session.run({"x": x})
    arrays = [x, *first.values(), *second.values()]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


FUNCTIONS = """
g (float[N] x, bool c) => (float[N] y, float[N] z, float[N] w) {
  y = local.Twice<slope = 0.5>(x)
  z = local.Leaky(x)
  w = local.Choose<slope = 0.125>(c, x)
}
<domain: "local", opset_import: ["" : 21]>
Leaky <alpha: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Twice <slope> (a) => (b) {
  x = local.Leaky<alpha: float = @slope>(a)
  b = local.Leaky<alpha: float = @slope>(x)
}
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Choose <slope> (c, a) => (b) {
  b = If(c) <then_branch = t () => (float[N] u) { u = local.Twice<slope: float = @slope>(a) },
             else_branch = e () => (float[N] v) { v = Neg(a) }>
}"""


def test_functions_take_attributes_defaults_and_call_one_another():
    agree(FUNCTIONS, {"x": floats(9), "c": True}, {"x": floats(9), "c": False})


def chain_of_functions(count, calls):
    text = "g (float[1] x) => (float[1] y) { y = local.F0(x) }"
    for i in range(count):
        callee = f"local.F{(i + 1) % count}" if calls == 1 or i + 1 < count else "Neg"
        body = f"y = {callee}(x)" if calls == 1 else f"t = {callee}(x) y = {callee}(t)"
        text += f'<domain: "local", opset_import: ["" : 21]> F{i} (x) => (y) {{ {body} }}'
    return parse(text)


def test_functions_that_never_end_are_refused():
    with pytest.raises(tercel.Error, match="nest more than 64 deep"):
        tercel.load(chain_of_functions(2, calls=1))
    with pytest.raises(tercel.Error, match="its functions expand to more than"):
        tercel.load(chain_of_functions(40, calls=2))


def test_an_operator_that_only_a_function_uses_is_listed_as_missing():
    with pytest.raises(tercel.Error, match="1 operator that Tercel lacks: Unheard"):
        tercel.load(parse(FUNCTIONS.replace("LeakyRelu", "Unheard")))


@pytest.mark.parametrize("indices", [longs(1, 5), longs(0, 1, 1, 2).reshape(2, 2)])
def test_a_sparse_weight_is_filled_with_zeros(indices):
    model = onnx.load_from_string(parse("g (float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }"))
    parts = (
        onnx.numpy_helper.from_array(np.float32([7, 9]), "w"),
        onnx.numpy_helper.from_array(indices),
    )
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [2, 3]))
    y = (
        tercel.load(model.SerializeToString())
        .prepare()
        .run({"x": np.zeros((2, 3), np.float32)})["y"]
    )
    assert y.tolist() == [[0, 7, 0], [0, 0, 9]]


def test_a_report_lists_a_loop_and_its_body_once():
    session = tercel.load(parse(LOOP)).prepare()
    lengths = [
        len(session.report({"x": floats(40, 4), "w": floats(4, 4), "n": np.array(n)})["kernels"])
        for n in (2, 40)
    ]
    assert lengths[0] == lengths[1] > 2
