"""TFLite's control flow, recurrent layers and detector, against LiteRT."""

from itertools import product

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_models import (
    OPTIMIZED,
    Model,
    assert_matches_litert,
    fixed,
    floats,
    given,
    normal,
    options,
    result,
    run_litert,
    run_tercel,
    single,
    start_litert,
    state,
    weights,
    whole,
)

import tercel

TANH = 4


def counter():
    return given(np.int32(0))


@pytest.mark.parametrize("holds", [False, True])
def test_if(holds):
    model = Model()
    branches = [model.subgraph(), model.subgraph()]
    for branch, name in zip(branches, ("ADD", "MUL"), strict=True):
        branch.gives(branch.add(name, [floats(3), weights(3)]))
    settings = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    assert_matches_litert(model.gives(model.add("IF", [given([holds]), floats(3)], None, settings)))


def summing_loop(limit):
    """Each round mixes one more row of a matrix into a vector."""
    model = Model()
    condition, body = model.subgraph(), model.subgraph()
    i, end, _, _ = condition.takes(counter(), counter(), floats(6, 4), floats(4))
    condition.gives(condition.add("LESS", [i, end], result("bool")))
    i, end, rows, total = body.takes(counter(), counter(), floats(6, 4), floats(4))
    row = body.add("GATHER", [rows, body.add("FLOOR_MOD", [i, 6], result("int32"))])
    total = body.add("TANH", [body.add("ADD", [row, total], result(shape=[4]))], result(shape=[4]))
    body.gives(body.add("ADD", [i, 1], result("int32")), end, rows, total)
    outputs = [result("int32"), result("int32"), result(), result()]
    settings = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    model.add("WHILE", [0, limit, floats(6, 4), floats(4)], outputs, settings)
    return model.gives(outputs[0], outputs[3])


@pytest.mark.parametrize("rounds", [0, 1, 9, 7000])
@pytest.mark.parametrize("count", [fixed, given])
def test_while(count, rounds):
    assert_matches_litert(summing_loop(count(np.int32(rounds))))


def kernels_of(model):
    loaded = tercel.load(model.to_bytes())
    feed = {info.name: x for info, x in zip(loaded.inputs, model.inputs(), strict=True)}
    return {kernel["name"] for kernel in loaded.prepare().report(feed)["kernels"]}


def test_a_short_loop_with_a_fixed_count_is_one_plan():
    assert "host" not in kernels_of(summing_loop(fixed(9)))


def keras_lstm(batch, reads="this row", keeps="hidden", steps=5):
    """As the converter writes one: a round sets an item of a list by slicing it."""
    model = Model()
    condition, body = model.subgraph(), model.subgraph()

    def carried():
        return [floats(5, batch, 3), floats(batch, 3), floats(batch, 3), floats(5, batch, 4)]

    def joined(*parts, dtype="float32"):
        return body.add("CONCATENATION", parts, result(dtype), options("Concatenation"))

    def first_of(position, *rest):
        return joined(body.add("RESHAPE", [position, [1]], result("int32")), [*rest], dtype="int32")

    def dense(x, width):
        return body.add(
            "FULLY_CONNECTED", [x, weights(12, width), None], None, options("FullyConnected")
        )

    condition.gives(
        condition.add("LESS", [condition.takes(counter(), *carried())[0], steps], result("bool"))
    )
    i, items, hidden, cell, rows = body.takes(counter(), *carried())
    row = body.add("GATHER", [rows, i if reads == "this row" else 0])
    sums = body.add("ADD", [body.add("ADD", [dense(row, 4), dense(hidden, 3)]), weights(12)])
    gates = body.add(
        "SPLIT", [1, sums], [result() for _ in range(4)], options("Split", numSplits=4)
    )
    taken, kept, shown = (body.add("LOGISTIC", [gates[k]]) for k in (0, 1, 3))
    fresh = body.add("MUL", [taken, body.add("TANH", [gates[2]])])
    cell = body.add("ADD", [body.add("MUL", [kept, cell]), fresh])
    hidden = body.add("MUL", [shown, body.add("TANH", [cell])])
    after = body.add("ADD", [i, 1], result("int32"))
    items = joined(
        body.add("SLICE", [items, [0, 0, 0], first_of(i, -1, -1)]),
        body.add("RESHAPE", [hidden if keeps == "hidden" else cell, [1, batch, 3]]),
        body.add("SLICE", [items, first_of(after, 0, 0), [-1, -1, -1]]),
    )
    body.gives(after, items, hidden, cell, rows)
    outputs = [result("int32"), *(result() for _ in range(4))]
    settings = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    return model.gives(*model.add("WHILE", [0, *carried()], outputs, settings))


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize(
    "change", [{}, {"reads": "the first row"}, {"keeps": "cell"}, {"steps": 3}]
)
def test_a_loop_over_an_lstm_cell_is_one_layer_and_near_misses_are_not(batch, change):
    model = keras_lstm(batch, **change)
    assert_matches_litert(model)
    assert ("lstm" in kernels_of(model)) == (not change)


def test_an_lstm_on_bytes_differs_by_the_rounding_of_its_states():
    def matrix(*shape):
        return fixed(whole(-127, 128, *shape, dtype="int8"), scale=0.004)

    operands = direction(8, 8, "", matrix)
    operands[11:15] = [fixed(whole(-4000, 4000, 8), scale=0.004 / 64) for _ in range(4)]
    coding = {"dtype": "int8", "scale": 1 / 128, "zero_point": 0}
    x = given(whole(-128, 128, 2, 7, 8, dtype="int8"), scale=1 / 64)
    inputs = [x, *operands, state(2, 8, **coding), state(2, 8, dtype="int16", scale=2**-11)]
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
    stages = [*(result("int16", 2**-12) for _ in range(4)), result(**coding)]
    name = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    model = single(name, inputs + [None] * 4, result(**coding), settings, intermediates=stages)
    assert_matches_litert(model, steps=1)


def test_a_composite_runs_its_decomposition():
    model = Model()
    inner = model.subgraph()
    inner.gives(inner.add("SUB", [floats(2, 3), floats(3)], result(shape=[2, 3])))
    settings = options("StableHLOComposite", name="vendor.subtract", decompositionSubgraphIndex=1)
    settings.compositeAttributes = [*flexbuffers.Dumps({})]
    y = model.add("STABLEHLO_COMPOSITE", [floats(2, 3), floats(3)], result(shape=[2, 3]), settings)
    assert_matches_litert(model.gives(y), kernels=OPTIMIZED)


def direction(features, width, traits, matrix=weights):
    """The 17 weights and biases of an LSTM."""
    size = 3 if "projection" in traits else width

    def gates(make, *shape, count=4):
        return [None if "coupled" in traits and i == 0 else make(*shape) for i in range(count)]

    return [
        *gates(matrix, width, features),
        *gates(matrix, width, size),
        *(gates(weights, width, count=3) if "peepholes" in traits else [None] * 3),
        *gates(weights, width),
        *([weights(size, width), weights(size)] if "projection" in traits else [None] * 2),
    ]


def states(batch, width, traits):
    return [state(batch, 3 if "projection" in traits else width), state(batch, width)]


TRAITS = ["", "clip", "coupled", "peepholes", "projection", "norms", "coupled peepholes norms"]


@pytest.mark.parametrize(("traits", "time_major"), list(product(TRAITS, (False, True))))
def test_lstm(traits, time_major):
    norms = [weights(5) if "norms" in traits else None for _ in range(4)]
    if "coupled" in traits:
        norms[0] = None
    x = floats(7, 2, 4) if time_major else floats(2, 7, 4)
    settings = options(
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
        timeMajor=time_major,
        cellClip=0.4 if "clip" in traits else 10,
        projClip=0.5,
    )
    inputs = [x, *direction(4, 5, traits), *states(2, 5, traits), *norms]
    assert_matches_litert(single("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, None, settings))


def test_a_hybrid_lstm_differs_by_the_rounding_of_its_inputs():
    def matrix(*shape):
        return fixed(whole(-127, 128, *shape, dtype="int8"), scale=0.004)

    inputs = [floats(2, 7, 16), *direction(16, 16, "", matrix), *states(2, 16, "")]
    settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
    model = single("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, None, settings)
    assert_matches_litert(model, tolerance=4 / 127)


def test_bidirectional_lstm():
    inputs = [floats(2, 7, 4), *direction(4, 5, ""), *direction(4, 5, "peepholes")]
    inputs += [*states(2, 5, ""), *states(2, 5, ""), *[None] * 9]

    def model(merges):
        settings = options(
            "BidirectionalSequenceLSTM",
            fusedActivationFunction=TANH,
            mergeOutputs=merges,
            timeMajor=0,
        )
        outputs = [result() for _ in range(2 - merges)]
        return single("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, settings)

    apart = model(False)
    assert_matches_litert(apart)
    # When it merges, LiteRT looks for the second sequence's state past the end of its buffer.
    halves = run_tercel(apart.to_bytes(), apart.inputs())
    (merged,) = run_tercel(model(True).to_bytes(), apart.inputs())
    np.testing.assert_array_equal(merged, np.concatenate(halves, axis=-1), strict=True)


def test_rnn():
    inputs = [floats(2, 7, 4), weights(5, 4), weights(5, 5), weights(5), state(2, 5)]
    settings = options("SequenceRNN", fusedActivationFunction=1)
    assert_matches_litert(single("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, None, settings))


def test_a_variable_that_runs_change_becomes_state():
    model = Model()
    start = model.subgraph()

    def handle(graph):
        settings = options("VarHandle", container="", sharedName="total")
        return graph.add("VAR_HANDLE", [], result("resource"), settings)

    start.add("ASSIGN_VARIABLE", [handle(start), weights(3)], [])
    model.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    variable = handle(model)
    total = model.add("ADD", [model.add("READ_VARIABLE", [variable], result(shape=[3])), floats(3)])
    model.add("ASSIGN_VARIABLE", [variable, total], [])
    content = model.gives(model.add("NEG", [total])).to_bytes()

    loaded, litert = tercel.load(content), start_litert(content)
    session = loaded.prepare(state={"total.next": "total"})
    for x in normal(3, 3):
        (ours,) = session.run({loaded.inputs[0].name: x}).values()
        np.testing.assert_allclose(ours, run_litert(litert, [x])[0], rtol=1e-6)


@pytest.mark.parametrize(
    ("regular", "threshold", "labels", "dtype"),
    [
        *product((False, True), (0.0, 0.97), (1,), ("float32", "uint8")),
        (False, 0.5, 2, "float32"),
        (True, 0.5, 2, "float32"),
    ],
)
def test_detection_post_processing(regular, threshold, labels, dtype):
    random = np.random.default_rng(1)  # its own, so that some score always passes
    anchors = np.float32(
        np.hstack([random.uniform(0, 1, (60, 2)), random.uniform(0.3, 0.6, (60, 2))])
    )
    inputs = [floats(1, 60, 4), given(random.random((1, 60, 4), np.float32)), fixed(anchors)]
    if dtype == "uint8":
        inputs = [
            given(whole(0, 256, 1, 60, 4, dtype=dtype), scale=0.02, zero_point=128),
            given(random.permutation(256)[:240].astype(dtype).reshape(1, 60, 4), scale=1 / 256),
            fixed(np.uint8(anchors * 255), scale=1 / 255),
        ]
    settings = {
        "max_detections": 12,
        "max_classes_per_detection": labels,
        "detections_per_class": 5,
        "use_regular_nms": regular,
        "nms_score_threshold": threshold,
        "nms_iou_threshold": 0.4,
        "num_classes": 3,
        "y_scale": 10,
        "x_scale": 10.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    model = single("TFLite_Detection_PostProcess", inputs, [result() for _ in range(4)], settings)
    *ours, our_count = run_tercel(model.to_bytes(), model.inputs())
    *theirs, count = run_litert(start_litert(model.to_bytes()), model.inputs())
    assert our_count == count > 0
    rows = int(count[0]) * (1 if regular else labels)  # LiteRT leaves the others unwritten
    for one, other in zip(ours, theirs, strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one[:, :rows], other[:, :rows], atol=1e-6)
        assert not one[:, rows:].any()
