"""`tercel inspect` and `tercel bench`."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from command import (
    echo_model,
    perceptron,
    printed,
    printed_json,
    refusal,
    save_array,
    save_model,
    start,
    value,
)
from onnx import ValueInfoProto, helper

PERCEPTRON_WEIGHTS = 16 * 32 + 32 * 32 + 32 * 4
ODD_NAME = 'a"\\<b>&\x1b[2J\n\x9b\u202eé'
ONE_RUN = ["--runs", "1", "--warmup", "0"]

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def shapes(inputs):
    return {entry["name"]: entry["shape"] for entry in inputs}


def svg_text(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


@pytest.fixture
def model(tmp_path):
    return perceptron(tmp_path)


@pytest.fixture
def picky_model(tmp_path):
    """It declares an open axis, but runs only if that is 6."""
    node = helper.make_node("Reshape", ["x", "shape"], ["y"])
    inputs, outputs = [value("x", ["n"])], [value("y", [2, 3])]
    return save_model(tmp_path, [node], inputs, outputs, shape=np.int64([2, 3]))


def test_inspect_describes_the_model_and_its_plan(model):
    report = printed_json("inspect", model, "--batch", "8")
    assert report["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": ["batch", 16], "type": "float32[batch, 16]"}
    ]
    assert report["outputs"] == [
        {"name": "y", "dtype": "float32", "shape": ["batch", 4], "type": "float32[batch, 4]"}
    ]
    assert report["operators"] == [{"name": "MatMul", "count": 3}, {"name": "Relu", "count": 2}]
    assert report["weight_count"] == PERCEPTRON_WEIGHTS
    assert report["weight_bytes"] == 4 * PERCEPTRON_WEIGHTS
    assert report["assumed"] == []
    plan = report["plan"]
    products, activations = 2 * 8 * PERCEPTRON_WEIGHTS, 2 * 8 * 32
    assert products <= plan["flops"] <= products + activations
    assert plan["buffer_bytes"] == sum(buffer["bytes"] for buffer in plan["buffers"])

    text = printed("inspect", model)
    for words in ["[batch, 16]", "3  MatMul", "1664 elements, 6.66 kB", "batch = 1", "Arena"]:
        assert words in text


def test_inspect_covers_every_piece_and_guesses_no_type(tmp_path):
    nodes = [
        helper.make_node("Softmax", ["x"], ["shares"]),
        helper.make_node("NonZero", ["shares"], ["places"]),
        helper.make_node("Gather", ["x", "places"], ["picked"]),
        helper.make_node("Neg", ["picked"], ["y"]),
    ]
    model = save_model(tmp_path, nodes, [value("x", [100])], [ValueInfoProto(name="y")])
    report = printed_json("inspect", model)
    assert report["outputs"] == [
        {"name": "y", "dtype": None, "shape": None, "type": "unknown[...]"}
    ]
    kernels = report["plan"]["kernels"]
    assert kernels[0]["name"] == "softmax"
    assert any("negative" in kernel["detail"] for kernel in kernels)
    assert "unknown" in printed("inspect", model)
    profile = printed("bench", model, "--profile", *ONE_RUN)
    assert "softmax" in profile
    assert "negative" in profile


@pytest.mark.parametrize(
    ("flags", "shape", "assumed"),
    [
        ([], [1, 64], {"batch": 1, "length": 64}),
        (["--batch", "3"], [3, 64], {"length": 64}),
        (["--shape", "a=b=2x5"], [2, 5], {}),
        (["--shape", "c=2,5"], [2, 5], {}),
    ],
)
def test_open_axes_of_one_name_agree(tmp_path, flags, shape, assumed):
    model = echo_model(tmp_path, ["batch", "length"], names=["a=b", "c"])
    report = printed_json("inspect", model, *flags)
    assert shapes(report["planned_inputs"]) == {"a=b": shape, "c": shape}
    assert {entry["axis"]: entry["extent"] for entry in report["assumed"]} == assumed


def test_a_wrong_guess_costs_only_the_plan(picky_model):
    text = printed("inspect", picky_model)
    assert "1  Reshape" in text
    assert "assuming n = 1" in text
    assert printed_json("inspect", picky_model)["plan"] is None
    assert printed_json("inspect", picky_model, "--shape", "6")["plan_error"] is None
    assert "Reshape" in refusal("inspect", picky_model, "--shape", "5")
    assert "assuming n = 1" in refusal("bench", picky_model)


@pytest.mark.parametrize("subcommand", ["inspect", "bench"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--shape", "x=2x"], '"2x"'),
        (["--shape", "x=-2x4"], '"-2x4"'),
        (["--shape", "z=2x4"], 'no input "z"'),
        (["--shape", "x=2x5"], "[2, 5]"),
        (["--shape", "x=2x4", "x=2x4"], "twice"),
        (["--shape", "x=1000000x1000000"], "past 4 GB"),
        (["--batch", "8"], "no input has that first axis"),
    ],
)
def test_shapes_that_do_not_fit(tmp_path, subcommand, flags, cause):
    assert cause in refusal(subcommand, echo_model(tmp_path, [2, 4]), *flags)


@needs_graphviz
def test_graphs(tmp_path, model):
    before, after = tmp_path / "a b; $c.svg", tmp_path / "after.svg"
    report = printed_json("inspect", model, "--graph", before, "--optimized-graph", after)
    assert svg_text(before).count("MatMul") == 3
    for kernel in report["plan"]["kernels"]:
        assert kernel["name"] in svg_text(after)


def test_only_svg_needs_graphviz(tmp_path, model):
    bare = {"env": {"PATH": str(tmp_path)}, "cwd": tmp_path}
    printed("inspect", model, "--graph", "graph.dot", **bare)
    assert (tmp_path / "graph.dot").read_text().startswith("digraph")
    assert "install graphviz" in refusal("inspect", model, "--graph", "graph.svg", **bare)
    assert not (tmp_path / "graph.svg").exists()
    assert ".dot or .svg" in refusal("inspect", model, "--graph", "graph.png", **bare)
    assert "No such file" in refusal("inspect", model, "--graph", "absent/graph.dot", **bare)


def test_names_never_reach_the_terminal_raw(tmp_path):
    model = echo_model(tmp_path, [ODD_NAME], names=[ODD_NAME])
    path = save_array(tmp_path / "x.npy", np.zeros(2, np.float32))
    for arguments in [["inspect"], ["bench", *ONE_RUN, "--profile"], ["run", "-i", path], ["run"]]:
        result = start(arguments[0], model, *arguments[1:])
        text = result.stdout + result.stderr
        assert "[2J" in text
        assert text.replace("\n", "").isprintable()


def test_json_holds_any_name(tmp_path):
    model = echo_model(tmp_path, [2], names=[ODD_NAME])
    assert printed_json("inspect", model)["inputs"][0]["name"] == ODD_NAME
    model.write_bytes(model.read_bytes().replace("é".encode(), b"\xff\xfe"))
    assert printed_json("bench", model, *ONE_RUN)["inputs"][0]["name"].endswith("\ufffd")
    assert "\\xff\\xfe" in printed("inspect", model)


@needs_graphviz
def test_graphs_hold_any_name(tmp_path):
    model = echo_model(tmp_path, [2], names=[ODD_NAME])
    before, after = tmp_path / "before.svg", tmp_path / "after.svg"
    printed("inspect", model, "--graph", before, "--optimized-graph", after)
    assert "<b>&" in svg_text(before)
    assert "<b>&" in svg_text(after)


def test_bench_reports_latency_and_a_profile(tmp_path, model):
    path = save_array(tmp_path / "x.npy", np.ones((3, 16), np.float32))
    flags = ["-i", path, "--threads", "1", "--runs", "20", "--warmup", "2", "--profile"]
    report = printed_json("bench", model, *flags)
    assert (report["runs"], report["warmup_runs"], report["threads"]) == (20, 2, 1)
    assert report["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": [3, 16], "made_up": False}
    ]
    latency = report["latency_seconds"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["p99"]
    assert latency["p99"] == latency["max"]

    profile = report["profile"]
    plan = printed_json("inspect", model, "-i", path)["plan"]
    assert [row["name"] for row in profile["kernels"]] == [row["name"] for row in plan["kernels"]]
    for rows in [profile["kernels"], profile["by_name"], [profile["total"]]]:
        assert sum(row["flops"] for row in rows) == plan["flops"]
        assert sum(row["share"] for row in rows) == pytest.approx(1)
        for row in rows:
            assert row["gflops_per_second"] * row["seconds"] * 1e9 == pytest.approx(row["flops"])
            assert row["gigabytes_per_second"] * row["seconds"] * 1e9 == pytest.approx(row["bytes"])

    text = printed("bench", model, *flags)
    for words in ["Latency of 20 runs", "p99", "GFLOP/s", "100.0%"]:
        assert words in text


def test_bench_counts_runs_past_those_it_keeps(tmp_path):
    model = echo_model(tmp_path, [1])
    report = printed_json("bench", model, "--runs", "70000", "--warmup", "0")
    assert report["runs"] == 70000
    latency = report["latency_seconds"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p99"] <= latency["max"]
    assert printed_json("bench", model, "--seconds", "0", "--warmup", "0")["runs"] == 1


def test_made_up_integers_index_any_table(tmp_path):
    node = helper.make_node("Gather", ["table", "ids"], ["y"])
    inputs, outputs = [value("ids", [100], np.int64)], [value("y", [100, 2])]
    model = save_model(tmp_path, [node], inputs, outputs, table=np.ones((1, 2), np.float32))
    assert printed_json("bench", model, *ONE_RUN)["inputs"][0]["made_up"]


def test_a_shape_that_depends_on_values(tmp_path):
    nodes = [
        helper.make_node("Relu", ["x"], ["positive"]),
        helper.make_node("NonZero", ["positive"], ["places"]),
        helper.make_node("Add", ["places", "places"], ["y"]),
    ]
    model = save_model(tmp_path, nodes, [value("x", [9])], [value("y", [1, "n"], np.int64)])
    profile = printed_json("bench", model, *ONE_RUN, "--profile")["profile"]
    assert len(profile["kernels"]) == len(printed_json("inspect", model)["plan"]["kernels"]) > 0
