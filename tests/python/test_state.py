"""`prepare(state=...)`, against feeding the outputs back by hand and against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from onnx.helper import make_node
from small_models import declare, model_bytes, refusal

import tercel

VOCABULARY, HEADS, DEPTH, LAYERS = 50, 2, 16, 2
WIDTH = HEADS * DEPTH
CACHES = [f"{kind}{layer}" for layer in range(LAYERS) for kind in "kv"]
STATE = {f"present_{cache}": f"past_{cache}" for cache in CACHES}


def decoder():
    """Layers of attention over a key/value cache, as exporters write them."""
    random = np.random.default_rng(0)
    weights = {
        "table": random.standard_normal((VOCABULARY, WIDTH), np.float32),
        "split": np.array([0, 0, HEADS, DEPTH]),
        "join": np.array([0, 0, WIDTH]),
        "scale": np.array(DEPTH**-0.5, np.float32),
    }
    nodes = []

    def apply(operator, *inputs, name=None, **attributes):
        name = name or f"value{len(nodes)}"
        nodes.append(make_node(operator, inputs, [name], **attributes))
        return name

    def heads(x, name):
        weights[name] = random.standard_normal((WIDTH, WIDTH), np.float32) / WIDTH**0.5
        split = apply("Reshape", apply("MatMul", x, name), "split")
        return apply("Transpose", split, perm=[0, 2, 1, 3])

    x = apply("Gather", "table", "tokens")
    for layer in range(LAYERS):
        key, value = (
            apply("Concat", f"past_{cache}", heads(x, cache), axis=2, name=f"present_{cache}")
            for cache in (f"k{layer}", f"v{layer}")
        )
        scores = apply("MatMul", heads(x, f"q{layer}"), apply("Transpose", key, perm=[0, 1, 3, 2]))
        mixed = apply("MatMul", apply("Softmax", apply("Mul", scores, "scale")), value)
        x = apply("Add", x, apply("Reshape", apply("Transpose", mixed, perm=[0, 2, 1, 3]), "join"))
    apply("Identity", x, name="y")
    inputs = [declare("tokens", "int64", ["batch", "count"])]
    inputs += [declare(name, "float32", ["batch", HEADS, "past", DEPTH]) for name in STATE.values()]
    outputs = [declare(name, "float32", ["batch", HEADS, "total", DEPTH]) for name in STATE]
    return model_bytes(nodes, inputs, [*outputs, declare("y", "float32", None)], **weights)


def tokens(count, seed=0, batch=2):
    return {"tokens": np.random.default_rng(seed).integers(VOCABULARY, size=(batch, count))}


def check_against_peer(file, state, start, steps, **options):
    """Runs the steps with state, and on ONNX Runtime and on Tercel with the outputs fed back."""
    model = tercel.load(file)
    session, plain = model.prepare(state=state, **options), model.prepare(**options)
    peer = onnxruntime.InferenceSession(file)
    names = [output.name for output in model.outputs]
    for run in (
        lambda inputs: dict(zip(names, peer.run(None, inputs), strict=True)),
        plain.run,
    ):
        session.reset_state()
        carried = start
        for inputs in steps:
            expected = run(carried | inputs)
            carried = {state[output]: expected.pop(output) for output in state}
            for got, wanted in ((session.run(inputs), expected), (session.state(), carried)):
                assert got.keys() == wanted.keys()
                for name in wanted:
                    np.testing.assert_allclose(got[name], wanted[name], atol=2e-5, strict=True)


@pytest.fixture
def session():
    return tercel.load(decoder()).prepare(state=STATE)


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("counts", [[1] * 70, [7, 1, 1, 5, 2, 1, 40, 1, 6, 1, 1, 1]])
def test_a_decoder_matches_through_several_regrowths(backend, counts):
    empty = {name: np.zeros((2, HEADS, 0, DEPTH), np.float32) for name in STATE.values()}
    steps = [tokens(count, seed) for seed, count in enumerate(counts)]
    check_against_peer(decoder(), STATE, empty, steps, backend=backend)


def test_only_attention_reads_the_whole_cache(session):
    session.run(tokens(100))
    session.run(tokens(1))
    kernels = session.report(tokens(1))["kernels"]
    cache_bytes = session.state()["past_k0"].nbytes
    assert [k["name"] for k in kernels if k["bytes"] >= cache_bytes / 2] == ["attention"] * LAYERS
    assert [k["name"] for k in kernels].count("update") == len(CACHES)


def test_looking_at_a_plan_leaves_the_state(session):
    session.run(tokens(3))
    session.run(tokens(1))
    before = session.state()
    assert len(session.profile(tokens(2))) == len(session.report(tokens(2))["kernels"])
    assert "past_k0" in session.to_dot(tokens(2))
    np.testing.assert_equal(session.state(), before)


def test_a_given_state_replaces_the_old_and_is_copied(session):
    session.run(tokens(5))
    saved = session.state()
    expected = [session.run(tokens(1, seed)) for seed in range(3)]
    np.testing.assert_equal(session.run(tokens(1, 0) | saved), expected[0])
    for array in [*saved.values(), *session.state().values()]:
        array[...] = np.nan
    np.testing.assert_equal([session.run(tokens(1, seed)) for seed in (1, 2)], expected[1:])


def test_a_clone_branches(session):
    session.run(tokens(8))
    session.run(tokens(1))
    prompt, branch = session.state(), session.clone()
    session.run(tokens(1, seed=1))
    own = session.state()
    np.testing.assert_equal(branch.state(), prompt)
    result = branch.run(tokens(1, seed=2))
    np.testing.assert_equal(session.state(), own)
    np.testing.assert_equal(result, session.run(tokens(1, seed=2) | prompt))


def test_a_second_sequence_reuses_the_plans(session):
    assert session.state() == {}
    first = [session.run(tokens(1, seed)) for seed in range(20)]
    session.reset_state()
    assert session.state() == {}
    np.testing.assert_equal([session.run(tokens(1, seed)) for seed in range(20)], first)
    assert session.stats()["plans_made"] == 20


def test_planning_ahead_needs_no_shape_for_the_state():
    session = tercel.load(decoder()).prepare(state=STATE, shapes={"tokens": (2, 9)})
    assert session.stats()["plans_made"] == 1
    session.run(tokens(9))
    assert session.stats()["plans_made"] == 1


def appender(*nodes, past=("length",), x=("count",), inputs=(), **weights):
    """`present` is `past` and then `x`, and the nodes make `y`."""
    nodes = nodes or [make_node("ReduceSum", ["present"], ["y"])]
    return model_bytes(
        [make_node("Concat", ["past", "x"], ["present"], axis=0), *nodes],
        [declare("x", "float32", x), declare("past", "float32", past), *inputs],
        [declare("present", "float32", None), declare("y", "float32", None)],
        **weights,
    )


def floats(*values):
    return np.array(values, np.float32)


def test_a_run_that_fails_leaves_the_state():
    file = appender(
        make_node("Gather", ["present", "i"], ["y"]), inputs=[declare("i", "int64", [])]
    )
    session = tercel.load(file).prepare(state={"present": "past"})
    for length in range(10):
        for given in ({}, {"past": floats(-1, -1)}):
            with refusal("bad_input", "out of range"):
                session.run({"x": floats(-1), "i": np.int64(99)} | given)
        session.run({"x": floats(length), "i": np.int64(0)})
    np.testing.assert_equal(session.state(), {"past": np.arange(10)})


@pytest.mark.parametrize(
    "nodes",
    [
        [make_node("Identity", ["present"], ["y"])],
        [make_node("Identity", ["past"], ["y"])],
        [make_node("Concat", ["past", "x", "x"], ["y"], axis=0)],
        [
            make_node("NonZero", ["present"], ["places"]),
            make_node("Cast", ["places"], ["y"], to=TensorProto.FLOAT),
        ],
    ],
    ids=["the state itself", "the state before", "another extension", "a computed shape"],
)
def test_other_outputs_may_read_the_state(nodes):
    steps = [{"x": floats(step % 3)} for step in range(40)]
    check_against_peer(appender(*nodes), {"present": "past"}, {"past": floats()}, steps)


def test_one_concatenation_may_feed_two_inputs():
    nodes = [make_node("Identity", ["present"], ["y"])]
    file = appender(*nodes, inputs=[declare("copy", "float32", ["length"])])
    steps = [{"x": floats(step)} for step in range(20)]
    start = {"past": floats(), "copy": floats()}
    check_against_peer(file, {"present": "past", "y": "copy"}, start, steps)


def test_a_sliding_window():
    last_four = make_node("Slice", ["present", "start", "end"], ["y"])
    file = appender(last_four, start=np.array([-4]), end=np.array([1000]))
    steps = [{"x": floats(step)} for step in range(9)]
    check_against_peer(file, {"y": "past"}, {"past": floats()}, steps)


def recurrence(hidden, **weights):
    nodes = [make_node("Add", ["x", "h"], ["y"]), make_node("Tanh", ["y"], ["next"])]
    inputs = [declare("x", "float32", ["batch", 3]), declare("h", "float32", hidden)]
    outputs = [declare("y", "float32", None), declare("next", "float32", hidden)]
    return model_bytes(nodes, inputs, outputs, **weights)


@pytest.mark.parametrize("hidden", [[2, 3], ["batch", 3]])
def test_a_hidden_state_starts_as_zeros(hidden):
    steps = [{"x": x} for x in np.random.default_rng(0).standard_normal((5, 2, 3), np.float32)]
    check_against_peer(
        recurrence(hidden), {"next": "h"}, {"h": np.zeros((2, 3), np.float32)}, steps
    )


def test_an_optional_input_starts_from_the_models_value():
    steps = [{"x": floats(step)} for step in range(5)]
    file = model_bytes(
        [make_node("Concat", ["past", "x"], ["present"], axis=0)],
        [declare("x", "float32", [1]), declare("past", "float32", ["length"])],
        [declare("present", "float32", None)],
        past=floats(7, 8),
    )
    check_against_peer(file, {"present": "past"}, {}, steps)


@pytest.mark.parametrize(
    ("hidden", "batch", "reason"),
    [
        (None, 2, "its axes are not declared"),
        (["rows", "columns"], 2, "more than one of its axes is open"),
        (["rows", 3], 2, "starting empty fails"),
        (["rows", 3], 1, "starting from [0, 3] gives [0, 3]"),
    ],
)
def test_a_start_that_cannot_be_told_must_be_given(hidden, batch, reason):
    session = tercel.load(recurrence(hidden)).prepare(state={"next": "h"})
    x = np.ones((batch, 3), np.float32)
    with refusal("bad_input", 'give state input "h"', reason):
        session.run({"x": x})
    session.run({"x": x, "h": x})
    np.testing.assert_allclose(session.run({"x": x})["y"], 1 + np.tanh(2 * x), rtol=1e-6)


def test_a_growing_axis_is_not_filled_because_of_its_name():
    session = tercel.load(appender(past=["length"], x=["length"])).prepare(
        state={"present": "past"}
    )
    with refusal("bad_input", 'give state input "past"', "starting from [2] gives [4]"):
        session.run({"x": floats(1, 2)})


@pytest.mark.parametrize(
    ("state", "phrase"),
    [
        ({"past_k0": "present_k0"}, 'there is no output "past_k0"; the model gives "present_k0"'),
        ({"present_k0": "k"}, 'there is no input "k"'),
        ({"present_k0": "past_k0", "present_v0": "past_k0"}, 'two outputs feed input "past_k0"'),
        ({"present_k0": "tokens"}, 'cannot feed input "tokens", which takes int64[batch, count]'),
        ({"present_k0": 1}, "an input's name must be a str"),
        (["present_k0"], "state must be a dict"),
    ],
)
def test_bad_state_is_refused(state, phrase):
    with refusal("bad_input", phrase):
        tercel.load(decoder()).prepare(state=state)


def test_an_output_that_outgrows_its_input_is_refused():
    session = tercel.load(appender(past=[2])).prepare(state={"present": "past"})
    with refusal("bad_input", 'output "present" is float32[3], so it cannot feed input "past"'):
        session.run({"x": floats(1)})


def test_a_state_output_takes_no_buffer(session):
    with refusal("bad_input", 'output "present_k0" is state'):
        session.run(tokens(1), out={"present_k0": np.empty((2, HEADS, 1, DEPTH), np.float32)})
