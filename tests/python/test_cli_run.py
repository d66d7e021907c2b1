"""What `tercel run` computes and prints, and the command's own words."""

import random
import re

import numpy as np
import onnxruntime
import pytest
from command import echo_model, outputs_of, perceptron, printed, refusal, save_array, start
from damage import damaged

LABELS = "cat\nhot dog\ncafé\n"


def run_on(folder, array, *flags, command=printed):
    model = echo_model(folder, array.shape, array.dtype)
    return command("run", model, "-i", save_array(folder / "x.npy", array), *flags)


def classify(folder, scores, *flags, labels=LABELS, command=printed):
    path = folder / "labels.txt"
    path.write_bytes(labels if isinstance(labels, bytes) else labels.encode())
    return run_on(folder, np.float32(scores), "--labels", path, *flags, command=command)


def rows(text):
    return [re.split(" {2,}", line.strip()) for line in text.splitlines()[1:]]


@pytest.mark.parametrize("flags", [[], ["--backend", "reference"], ["--threads", "2"]])
def test_outputs_agree_with_onnx_runtime(tmp_path, flags):
    model = perceptron(tmp_path)
    x = np.random.default_rng(1).standard_normal((5, 16), np.float32)
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    outputs = outputs_of(model, "-i", f"x={save_array(tmp_path / 'x.npy', x)}", *flags)
    np.testing.assert_allclose(outputs["y"], expected, atol=1e-4, rtol=1e-5, strict=True)


def test_summary(tmp_path):
    assert run_on(tmp_path, np.float32([[np.nan, 1, 2, 3, 4], [5, 6, 7, 8, -4.5]])) == (
        "x.out: float32 [2, 5]\n"
        "  [nan, 1, 2, 3, 4, 5, 6, 7, ...]\n"
        "  min -4.5, mean 3.5, max 8, 1 NaN\n"
    )
    assert "[9007199254740993, -1]" in run_on(tmp_path, np.int64([2**53 + 1, -1]))
    assert "[65, -1]" in run_on(tmp_path, np.int8([65, -1]))


def test_scores_are_shown_as_they_are(tmp_path):
    assert rows(classify(tmp_path, [[0.5, -1, 0.75]], "--top", "2")) == [
        ["score", "class", "label"],
        ["0.75", "2", "café"],
        ["0.5", "0", "cat"],
    ]


@pytest.mark.parametrize(
    ("scores", "flags"),
    [
        ([0.2, 0.7, 0.1], []),
        ([0.2, 0.7, 0.1], ["--softmax"]),
        (np.log([[0.2, 0.7, 0.1]]) + 100, ["--softmax"]),
        (np.reshape([0.2, 0.7, 0.1], (1, 3, 1, 1)), []),
    ],
)
def test_softmax_is_applied_at_most_once(tmp_path, scores, flags):
    assert rows(classify(tmp_path, scores, *flags)) == [
        ["probability", "class", "label"],
        ["70.0%", "1", "hot dog"],
        ["20.0%", "0", "cat"],
        ["10.0%", "2", "café"],
    ]


def test_each_row_is_ranked_and_nan_shows(tmp_path):
    assert rows(classify(tmp_path, [[1, 3, 2], [1, 2, np.nan]], "--top", "1"))[1:] == [
        ["0", "3", "1", "hot dog"],
        ["1", "nan", "2", "café"],
    ]


@pytest.mark.parametrize(
    "labels",
    [
        LABELS.replace("\n", "\r\n"),
        LABELS.replace("\n", "\r"),
        LABELS.replace("\n", " \t\n"),
        "\ufeff" + LABELS,
        LABELS + "\n \r\n",
        LABELS.rstrip(),
    ],
)
def test_label_lists_as_editors_save_them(tmp_path, labels):
    assert classify(tmp_path, [1, 2, 3], labels=labels) == classify(tmp_path, [1, 2, 3])


def test_a_blank_label_keeps_its_place(tmp_path):
    assert rows(classify(tmp_path, [1, 2, 3], labels="\n\nlast\n"))[1] == ["3", "2", "last"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (LABELS + "one more\n", r'has 4 labels, .* "x.out" is float32 \[1, 3\]'),
        ("\n", "holds no labels"),
        (LABELS.encode("latin-1"), "line 3 .* is not UTF-8"),
        (LABELS.encode("utf-16"), "line 1 .* is not UTF-8"),
    ],
)
def test_labels_that_do_not_fit(tmp_path, labels, cause):
    assert re.search(cause, classify(tmp_path, [[1, 2, 3]], labels=labels, command=refusal))


def test_damaged_labels_end_in_a_result_or_a_message(tmp_path):
    """Either is UTF-8, or `start` fails."""
    whole, dice = "\ufeffcat\r\nhot dog\rcafé 🦅\n".encode(), random.Random(0)
    results = [
        classify(tmp_path, [1, 2, 3], labels=damaged(whole, dice), command=start)
        for _ in range(150)
    ]
    assert {(each.returncode, each.stderr[:7]) for each in results} == {(0, ""), (1, "error: ")}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-i", "a=good.npy"], ['"b"']),
        (["-i", "good.npy"], ["NAME=good.npy", '"a", "b"']),
        (["-i", "c=good.npy"], ['no input "c"', '"a", "b"']),
        (["-i", "a=absent.npy"], ["absent.npy", "No such file"]),
        (["-i", "a=good.npy", "a=good.npy", "b=good.npy"], ['"a"']),
        (["-i", "a=good.npy", "b=wide.npy"], ['"b"', "float64", "float32"]),
        (["-i", "a=good.npy", "b=long.npy"], ['"b"', "[3]", "[2]"]),
        (["-i", "a=others.npz"], ['no array "a"', '"c", "d"']),
        (["-i", "a=good.npy", "b=good.npy", "--device", "abacus"], ["abacus"]),
        (["--threads", "0"], ["--threads"]),
        (["--top", "3"], ["--labels"]),
        (["--frobnicate"], ["--frobnicate"]),
    ],
)
def test_bad_arguments(tmp_path, arguments, words):
    np.save(tmp_path / "good.npy", np.zeros(2, np.float32))
    np.save(tmp_path / "wide.npy", np.zeros(2, np.float64))
    np.save(tmp_path / "long.npy", np.zeros(3, np.float32))
    np.savez(tmp_path / "others.npz", c=0, d=0)
    model = echo_model(tmp_path, [2], names=["a", "b"])
    message = refusal("run", model, *arguments, cwd=tmp_path)
    assert [word for word in words if word not in message] == []


def test_a_file_that_is_not_a_model(tmp_path):
    (tmp_path / "model.onnx").write_text("<html>Not found</html>")
    assert "model.onnx" in refusal("run", tmp_path / "model.onnx")


def test_the_commands_own_words():
    assert re.fullmatch(r"tercel \d+\.\d+\.\d+\n", printed("--version"))
    assert printed("devices").startswith("cpu ")
    for subcommand in ["run", "inspect", "bench"]:
        assert subcommand in printed("--help")
        assert f"tercel {subcommand} model.onnx" in printed(subcommand, "--help")
    assert "subcommand" in refusal()
    assert 'no subcommand "walk"; there are run, inspect' in refusal("walk", "model.onnx")
