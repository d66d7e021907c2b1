"""How an OpenVINO model's two files are found, and what is said about bad ones."""

import contextlib
import re

import numpy as np
import pytest
from openvino_cases import CASES
from openvino_models import Graph, assert_matches, fed, files_of, floats, ops
from small_models import refusal

import tercel

# As the Model Optimizer of 2020 wrote it: no tensor names, and a constant that only its port types.
VERSION_10 = b"""<?xml version="1.0" ?>
<!-- a comment -->
<net name="old" version="10">
  <layers>
    <layer id="0" name="data" type="Parameter" version="opset1">
      <data element_type="f32" shape="1, 4"/>
      <output><port id="0" precision="FP32"><dim>1</dim><dim>4</dim></port></output>
    </layer>
    <layer id="1" name="gain" type="Const" version="opset1">
      <data offset="0" size="16"/>
      <output><port id="1" precision="FP32"><dim>1</dim><dim>4</dim></port></output>
    </layer>
    <layer id="2" name="scaled" type="Multiply" version="opset1">
      <input><port id="0"/><port id="1"/></input>
      <output><port id="2" precision="FP32"><dim>1</dim><dim>4</dim></port></output>
    </layer>
    <layer id="3" name="axis" type="Const" version="opset1">
      <data element_type="i64" offset="16" shape="" size="8"/>
      <output><port id="1" precision="I64"/></output>
    </layer>
    <layer id="4" name="halves" type="Split" version="opset1">
      <data num_splits="2"/>
      <input><port id="0"/><port id="1"/></input>
      <output>
        <port id="2" precision="FP32"><dim>1</dim><dim>2</dim></port>
        <port id="3" precision="FP32"><dim>1</dim><dim>2</dim></port>
      </output>
    </layer>
    <layer id="5" name="a" type="Result" version="opset1"><input><port id="0"/></input></layer>
    <layer id="6" name="b" type="Result" version="opset1"><input><port id="0"/></input></layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
    <edge from-layer="1" from-port="1" to-layer="2" to-port="1"/>
    <edge from-layer="2" from-port="2" to-layer="4" to-port="0"/>
    <edge from-layer="3" from-port="1" to-layer="4" to-port="1"/>
    <edge from-layer="4" from-port="3" to-layer="5" to-port="0"/>
    <edge from-layer="2" from-port="2" to-layer="6" to-port="0"/>
  </edges>
  <meta_data><MO_version value="2020.1"/></meta_data>
</net>
"""
WEIGHTS = np.arange(4, dtype=np.float32).tobytes() + np.int64(1).tobytes()


def check(model):
    outputs = model.prepare().run({"data": np.full((1, 4), 2, np.float32)})
    assert {name: y.tolist() for name, y in outputs.items()} == {
        "halves.1": [[4, 6]],
        "scaled": [[0, 2, 4, 6]],
    }


@pytest.fixture
def xml(tmp_path):
    (tmp_path / "model.bin").write_bytes(WEIGHTS)
    (tmp_path / "model.xml").write_bytes(VERSION_10)
    return tmp_path / "model.xml"


def test_the_two_files_may_come_in_any_way(xml):
    weights = xml.with_suffix(".bin")
    (xml.parent / "settings.xml").write_text("<settings/>")
    for source in (xml, xml.parent, [xml, weights], [WEIGHTS, VERSION_10], (VERSION_10, weights)):
        check(tercel.load(source))
    check(tercel.load([xml.rename(xml.with_name("graph")), weights], encoding="openvino"))
    check(tercel.load([b"\xef\xbb\xbf" + VERSION_10, WEIGHTS]))


def test_a_model_describes_itself(xml):
    model = tercel.load(xml)
    assert model.summary()["format"] == "OpenVINO IR 10"
    assert model.metadata["name"] == "old"
    assert model.metadata["properties"] == {"MO_version": "2020.1"}
    assert [(each.name, each.shape) for each in model.inputs] == [("data", (1, 4))]
    assert list(model.weights) == ["gain"]


def test_gradients_reach_the_weights(xml):
    model = tercel.load(xml)
    gain = tercel.tensor(np.ones((1, 4), np.float32))
    y = model({"data": tercel.tensor(np.full((1, 4), 3, np.float32))}, {"gain": gain})["halves.1"]
    assert tercel.grad(tercel.sum(y), [gain])[0].numpy().tolist() == [[0, 0, 3, 3]]


def test_a_tensor_goes_by_the_least_of_its_names_that_is_no_number():
    graph = Graph()
    y = ops.relu(graph.operand(fed(2))).output(0)
    y.get_tensor().set_names({"17", "logits", "a,b"})
    model = tercel.load(files_of(graph.model(y, y)))
    assert [each.name for each in model.outputs] == ["a,b", "a,b#1"]


def test_large_weights_are_read_from_their_file(tmp_path):
    graph = Graph()
    files = files_of(
        graph.model(ops.matmul(graph.operand(fed(2, 600)), floats(600, 500), False, False))
    )
    for name, contents in zip(("m.xml", "m.bin"), files, strict=True):
        (tmp_path / name).write_bytes(contents)
    expected = assert_matches(files, graph.feeds).run(graph.feeds)
    np.testing.assert_equal(tercel.load(tmp_path).prepare(threads=1).run(graph.feeds), expected)


def test_half_a_model_is_refused_with_what_is_missing(xml):
    weights = xml.with_suffix(".bin")
    with refusal("invalid_model", "the weights of an OpenVINO model", "model.xml"):
        tercel.load(weights)
    with refusal("bad_input", "in a .bin", "list"):
        tercel.load(VERSION_10)
    with refusal("bad_input", "3 files"):
        tercel.load([xml, weights, weights])
    weights.unlink()
    with refusal("bad_input", "model.bin", "missing"):
        tercel.load(xml)


def test_only_a_model_in_the_stated_encoding_is_taken(xml):
    with refusal("invalid_model", "is not an ONNX model: it is an OpenVINO model"):
        tercel.load(xml, encoding="onnx")
    with refusal("bad_input", 'no encoding "caffe"'):
        tercel.load(xml, encoding="caffe")
    with refusal("bad_input", "no signatures"):
        tercel.load(xml, signature="serving_default")


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ([VERSION_10[:900], WEIGHTS], "truncated download"),
        ([VERSION_10, WEIGHTS[:20]], "truncated download"),
        ([VERSION_10, b"version https://git-lfs.github.com/spec/v1\noid sha256:"], "Git LFS"),
    ],
)
def test_an_incomplete_download_is_named(files, phrase):
    with refusal("invalid_model", phrase):
        tercel.load(files)


@pytest.mark.parametrize(
    ("old", "new", "code", "phrase"),
    [
        ('version="10"', 'version="7"', "unsupported", "IR 7"),
        ('element_type="f32"', 'element_type="u3"', "unsupported", '"u3"'),
        ("</layers>", "</layer>", "invalid_model", "damaged at byte"),
        ('size="16"', 'size="12"', "invalid_model", "takes 16 bytes"),
        ('offset="0"', 'offset="-4"', "invalid_model", "offset -4"),
        ('shape="1, 4"', 'shape="1, four"', "invalid_model", '"four" is not an integer'),
        ('from-layer="3"', 'from-layer="9"', "invalid_model", "layer 9"),
        ('to-layer="6"', 'to-layer="7"', "invalid_model", "no edge leads"),
        (
            'from-layer="0" from-port="0"',
            'from-layer="4" from-port="2"',
            "invalid_model",
            "its own",
        ),
    ],
)
def test_a_flaw_is_named(old, new, code, phrase):
    with refusal(code, phrase):
        tercel.load([VERSION_10.replace(old.encode(), new.encode()), WEIGHTS])


def test_missing_operators_are_all_named_and_can_be_supplied():
    custom = VERSION_10.replace(b'"Multiply" version="opset1"', b'"Scale" version="extension"')
    with refusal("unsupported", "2 operators", 'extension.Scale (1 node, "scaled")', "Halve"):
        tercel.load(custom.replace(b'"Split"', b'"Halve"'))
    check(tercel.load([custom, WEIGHTS], operators={"extension.Scale": lambda x, gain: x * gain}))


def test_damaged_models_are_refused_or_run():
    random, refused = np.random.default_rng(0), 0
    words = [b"", b"0", b"-1", b"2", b"7", b"1,1,1", b"-9223372036854775808", b"nan", b"u8", b"x"]
    for kind, operands, attributes in {case[0]: case for case in CASES}.values():
        graph = Graph()
        text, weights = files_of(graph.model(*graph.outputs_of(kind, operands, attributes)))
        values = [m.span(1) for m in re.finditer(rb'(?<!name)="([^"]*)"', text)]
        for _ in range(8):
            start, end = values[random.integers(len(values))]
            files = [
                text[:start] + words[random.integers(len(words))] + text[end:],
                bytearray(weights),
            ]
            if weights and random.random() < 0.5:
                files = [text, files[1]]
                files[1][random.integers(len(weights)) // 4 * 4] = random.integers(256)
            refused += 1
            with contextlib.suppress(tercel.Error):
                tercel.load(files).prepare(threads=1).run(graph.feeds)
                refused -= 1
    assert refused > 100
