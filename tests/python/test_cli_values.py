"""The command on strings, minute types, sequences and maps."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from command import assert_same, echo_model, outputs_of, printed, printed_json, refusal, save_array
from small_models import model_from


def echo(folder, declared):
    path = folder / "model.onnx"
    path.write_bytes(model_from(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}"))
    return path


WORDS = np.array([["a", "", "naïve"], ["隼", "🦅", "two\nlines"]])


@pytest.mark.parametrize(
    "x",
    [WORDS, WORDS.T, WORDS.astype(">U12"), WORDS[:0], np.array("one"), np.array([b"\xff", b"ab"])],
)
def test_strings_are_read_and_saved(tmp_path, x):
    saved = outputs_of(echo(tmp_path, "string[]"), "-i", save_array(tmp_path / "x.npy", x))["y"]
    assert (saved.shape, saved.tolist()) == (x.shape, x.tolist())


def test_strings_are_shown_with_escapes(tmp_path):
    text = printed("run", echo(tmp_path, "string[]"), "-i", save_array(tmp_path / "x.npy", WORDS))
    assert text == 'y: string [2, 3]\n  ["a", "", "naïve", "隼", "🦅", "two\\nlines"]\n'


def test_characters_that_are_not_unicode_are_refused(tmp_path):
    x = save_array(tmp_path / "x.npy", np.array([65, 0x110000], np.uint32).view("U1"))
    assert "its string 1 is not Unicode" in refusal("run", echo(tmp_path, "string[]"), "-i", x)


@pytest.mark.parametrize(
    ("name", "wider"),
    [("float8_e4m3fn", "f4"), ("float8_e5m2", "f4"), ("float4_e2m1fn", "f4"), ("int4", "i1")],
)
def test_minute_types_are_read_shown_and_saved_wider(tmp_path, name, wider):
    x = np.array([-2, 0, 3], getattr(ml_dtypes, name))
    arguments = echo_model(tmp_path, [3], x.dtype), "-i", save_array(tmp_path / "x.npy", x)
    assert printed("run", *arguments) == f"x.out: {name} [3]\n  [-2, 0, 3]\n"
    assert_same(outputs_of(*arguments)["x.out"], x.astype(wider))


def test_opaque_bytes_must_suit_the_input(tmp_path):
    x = save_array(tmp_path / "x.npy", np.array([-2], ml_dtypes.float8_e4m3fn))
    assert "no named type" in refusal("run", echo(tmp_path, "uint8[]"), "-i", x)
    assert "a wider type than int4" in refusal("run", echo(tmp_path, "int4[]"), "-i", x)


def test_a_sequence_is_several_files_or_the_arrays_of_one(tmp_path):
    model, items = echo(tmp_path, "seq(int64[N])"), [np.arange(n) for n in range(12)]
    np.savez(tmp_path / "plain.npz", *items)
    np.savez(tmp_path / "parts.npz", **{f"x/{i}": item for i, item in enumerate(items)})
    files = [save_array(tmp_path / f"{i}.npy", item) for i, item in enumerate(items)]
    for arguments in (files, [f"x={tmp_path}/plain.npz"], [tmp_path / "parts.npz"]):
        saved = outputs_of(model, "-i", *arguments)
        assert list(saved) == [f"y/{i}" for i in range(12)]
        assert [each.tolist() for each in saved.values()] == [each.tolist() for each in items]
    shown = "y: a sequence of 2 tensors\n  int64 [1]: [0]\n  int64 [2]: [0, 1]\n"
    assert printed("run", model, "-i", *files[1:3]) == shown


def test_maps_are_keys_and_values(tmp_path):
    model, path = echo(tmp_path, "seq(map(string, float))"), tmp_path / "x.npz"
    np.savez(path, keys=["cat", "dog"], values=np.array([[0.25, 0.75], [1, 0]], np.float32))
    assert printed("run", model, "-i", f"x={path}").splitlines() == [
        "y: a sequence of 2 maps from string to float32, with 2 keys",
        '  {"cat": 0.25, "dog": 0.75}',
        '  {"cat": 1, "dog": 0}',
    ]
    assert outputs_of(model, "-i", f"x={path}")["y/keys"].tolist() == ["cat", "dog"]
    np.savez(path, keys=["cat"], values=np.zeros((1, 2), np.float32))
    assert "do not go with values of shape [1, 2]" in refusal("run", model, "-i", f"x={path}")
    assert '"keys" and "values"' in refusal("run", model, "-i", save_array(tmp_path / "x.npy", [1]))
    assert "cannot be made up" in refusal("bench", model)


def test_an_absent_value_is_shown_and_not_saved(tmp_path):
    assert printed("run", echo(tmp_path, "optional(float[2])")) == "y: absent\n"


@pytest.mark.parametrize(
    "declared", ["string[N]", "int4[2]", "seq(float[2])", "optional(float[2])"]
)
def test_inputs_of_these_kinds_are_made_up(tmp_path, declared):
    model = echo(tmp_path, declared)
    assert printed_json("bench", model, "--runs", 2, "--warmup", 0)["runs"] == 2
    assert printed_json("check", model)["difference"] is None
    assert "Identity" in printed("inspect", model)


def test_inspect_says_what_kind_a_value_is(tmp_path):
    model = echo(tmp_path, "seq(float[2])")
    assert printed_json("inspect", model)["inputs"][0]["type"] == "sequence of float32[2]"
    assert "x  sequence of float32[2]" in printed("inspect", model)


def test_the_table_of_operators_is_current():
    page = Path(__file__).parents[2] / "docs" / "operators.md"
    assert page.read_text() == printed("operators"), "run: tercel operators > docs/operators.md"
