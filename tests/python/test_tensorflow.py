"""The TensorFlow importer, against what TensorFlow gave when the cases were recorded."""

import random
from pathlib import Path

import numpy as np
import pytest
from damage import damaged
from tensorflow_recording import recorded

import tercel

CASES = recorded()
FLOAT, INT32 = 1, 3


def field(number, value):
    """In the wire format of protocol buffers."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value % 2**64)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def node(name, op, *inputs, number=1, **attributes):
    entries = (field(5, field(1, key) + field(2, value)) for key, value in attributes.items())
    parts = field(1, name), field(2, op), *(field(3, each) for each in inputs), *entries
    return field(number, b"".join(parts))


def placeholder(name, dtype=FLOAT):
    return node(name, "Placeholder", dtype=field(6, dtype))


def integer(name, value):
    return node(name, "Const", value=field(8, field(1, INT32) + field(7, value)))


def function(name, *calls):
    """From x through the operators, or the other functions, in turn."""
    signature = field(1, name) + field(2, field(1, "x")) + field(3, field(1, "y"))
    names = ["x"] + [f"n{i}:y:0" for i in range(len(calls))]
    body = b"".join(node(f"n{i}", op, names[i], number=3) for i, op in enumerate(calls))
    return field(1, field(1, signature) + body + field(4, field(1, "y") + field(2, names[-1])))


def written(name, folder):
    for location, data in CASES[name].files.items():
        (folder / location).parent.mkdir(exist_ok=True)
        (folder / location).write_bytes(data)
    return folder


def kernels(name):
    case = CASES[name]
    return [kernel["name"] for kernel in case.check().report(case.runs[0][0])["kernels"]]


@pytest.mark.parametrize("name", CASES)
def test_results_are_tensorflows(name):
    CASES[name].check()


def test_a_saved_model_loads_from_its_folder_or_its_file(tmp_path):
    folder = written("keras/convolutions", tmp_path)
    for path in (folder, folder / "saved_model.pb"):
        model = tercel.load(path)
        CASES["keras/convolutions"].check(model)
    assert [(x.name, x.dtype, x.shape[2]) for x in model.inputs] == [("x", np.float32, 3)]
    assert [(y.name, y.dtype, y.shape[2]) for y in model.outputs] == [("output_0", np.float32, 4)]


def test_signatures():
    files = list(CASES["module/rows"].files.values())
    outputs = tercel.load(files, signature="rows").outputs
    assert [y.name for y in outputs] == ["first", "shape", "y2", "y10"]
    with pytest.raises(tercel.Error, match='choose one of "count", "look_up", "rows"'):
        tercel.load(files)
    with pytest.raises(tercel.Error, match='no signature "other"'):
        tercel.load(files, signature="other")


def test_a_variable_that_later_runs_would_see_changed_is_refused():
    with pytest.raises(tercel.Error, match=r'AssignAddVariableOp\) changes the variable "calls"'):
        tercel.load(list(CASES["module/rows"].files.values()), signature="count")


@pytest.mark.parametrize(
    ("name", "output"), [("keras/gru", "Identity"), ("dilated/SAME", "convolution/BatchToSpaceND")]
)
def test_a_graph_ends_in_what_nothing_reads(name, output):
    assert [y.name for y in tercel.load(CASES[name].files["frozen.pb"]).outputs] == [output]


def test_a_placeholder_with_a_default_is_optional():
    default = node("n", "PlaceholderWithDefault", "three", dtype=field(6, INT32))
    graph = placeholder("x", INT32) + integer("three", 3) + default + node("y", "Mul", "x", "n")
    session = tercel.load(graph).prepare()
    assert session.run({"x": np.int32([2])})["y"] == [6]
    assert session.run({"x": np.int32([2]), "n": np.array(5, np.int32)})["y"] == [10]


@pytest.mark.parametrize(
    "name",
    ["keras/lstm", "keras/gru", "functions/lstm", "functions/gru", "frames/lstm", "frames/gru"],
)
def test_a_loop_over_a_cell_is_one_layer(name):
    names = kernels(name)
    assert any(name.split("/")[1] in each for each in names)
    assert "host" not in names


def test_channels_last_layers_keep_their_epilogues():
    assert [name for name in kernels("keras/convolutions") if name != "pad"] == [
        "conv",
        "conv",
        "normalize",
    ]


def test_attention_is_one_kernel():
    assert kernels("keras/attention").count("attention") == 1


def test_random_operators_follow_their_distributions():
    shape = node("shape", "Pack", "count") + integer("count", 20_000)
    bounds = integer("low", -2) + integer("high", 3)
    graph = b"".join(
        [
            shape + bounds + placeholder("logits"),
            node("uniform", "RandomUniform", "shape", dtype=field(6, FLOAT), seed=field(3, 1)),
            node(
                "normal", "RandomStandardNormal", "shape", dtype=field(6, FLOAT), seed=field(3, 2)
            ),
            node("whole", "RandomUniformInt", "shape", "low", "high", seed=field(3, 3)),
            node("classes", "Multinomial", "logits", "count", seed=field(3, 4)),
        ]
    )
    session, feed = tercel.load(graph).prepare(), {"logits": np.log(np.float32([[1, 3]]))}
    drawn = session.run(feed)
    moments = [(x.mean(), x.var()) for x in drawn.values()]
    np.testing.assert_allclose(moments, [(0.5, 1 / 12), (0, 1), (0, 2), (0.75, 3 / 16)], atol=0.04)
    assert (session.run(feed)["uniform"] != drawn["uniform"]).any()


def test_missing_operators_are_listed_at_once():
    graph = placeholder("x") + node("a", "Svd", "x") + node("b", "f", "a")
    with pytest.raises(tercel.Error, match=r"2 operators that Tercel lacks: Qr .*, Svd"):
        tercel.load(graph + field(2, function("f", "Relu", "Qr")))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (node("y", "Relu", "z"), 'there is no node "z"'),
        (node("x", "Relu", "x"), "two nodes have the name"),
        (node("a", "Relu", "b") + node("b", "Relu", "a") + node("y", "Relu", "a"), "own result"),
        (node("a", "Identity", "a") + node("y", "Relu", "a"), "own result"),
        (node("y", "Relu", "x:-1"), "not the name of a tensor"),
        (node("v", "VariableV2") + node("y", "Add", "x", "v"), "freeze the graph"),
        (node("y", "f", "x") + field(2, function("f", "f")), "nest more than"),
        (
            node("y", "f40", "x")
            + field(
                2,
                b"".join(function(f"f{i + 1}", f"f{i}", f"f{i}") for i in range(40))
                + function("f0"),
            ),
            "expand past",
        ),
    ],
    ids=range(8),
)
def test_a_broken_graph_is_refused(graph, message):
    with pytest.raises(tercel.Error, match=message):
        tercel.load(placeholder("x") + graph)


def test_a_long_chain_takes_no_recursion():
    chain = (node(f"n{i + 1}", ("Neg", "Identity")[i % 2], f"n{i}") for i in range(20_000))
    session = tercel.load(placeholder("n0") + b"".join(chain)).prepare()
    assert session.run({"n0": np.float32([2])})["n20000"] == [2]


def test_a_negative_index_is_an_error():
    with pytest.raises(tercel.Error, match="out of range"):
        CASES["Gather"].load().prepare().run(
            {**CASES["Gather"].runs[0][0], "x1": np.int32([0, -1, 0])}
        )


def test_missing_and_truncated_files_are_named(tmp_path):
    folder = written("session", tmp_path)
    (data,) = folder.glob("variables/*.data*")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(tercel.Error, match="truncated download"):
        tercel.load(folder)
    data.unlink()
    with pytest.raises(tercel.Error, match=f"without its variables/{data.name}"):
        tercel.load(folder)
    model = Path(folder, "saved_model.pb").read_bytes()
    with pytest.raises(tercel.Error, match=r"without its variables/variables\.index"):
        tercel.load(model)
    with pytest.raises(tercel.Error, match="truncated download"):
        tercel.load(model[:-9])


def test_damaged_files_are_refused_or_run():
    dice, cases = random.Random(0), list(CASES.items())
    outcomes = set()
    for name, case in cases * 2 + [each for each in cases if len(each[1].files) > 1] * 30:
        files = list(case.files.values())
        which = dice.randrange(len(files))
        files[which] = damaged(files[which], dice)
        try:
            model = tercel.load(files, signature=case.signature)
            # A loop's own condition may now never end it.
            if not name.startswith(("functions/", "frames/", "keras/")):
                model.prepare(threads=1).run(case.runs[0][0])
            outcomes.add("runs")
        except tercel.Error:
            outcomes.add("refused")
    assert outcomes == {"runs", "refused"}
