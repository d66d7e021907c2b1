"""PyTorch's archives, without PyTorch. `pytorch_programs.py` wrote them, with its own results."""

import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tercel

FOLDER = Path(__file__).with_name("pytorch_archives")
ARCHIVES = sorted(path.name for path in FOLDER.iterdir() if path.suffix != ".pth")


def entries_of(name):
    with zipfile.ZipFile(FOLDER / name) as archive:
        return {entry: archive.read(entry) for entry in archive.namelist()}


def zipped(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def cases_of(name, model):
    def arrays(listed):
        return [x and np.array(x[2], x[0]).reshape(x[1]) for x in listed]

    names = [info.name for info in (*model.inputs, *model.optional_inputs)]
    for inputs, outputs in json.loads(entries_of(name)["archive/extra/cases.json"]):
        yield dict(zip(names, arrays(inputs), strict=False)), arrays(outputs)


def scripted(body, parameters="x: Tensor", data=b"\x80\x02c__torch__\nM\n)\x81}b."):
    """An archive of a module without attributes."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    code = f"class M(Module):\n  def forward(self: __torch__.M, {parameters}) -> Tensor:\n{lines}"
    return zipped(
        {"m/data.pkl": data, "m/constants.pkl": b"\x80\x02).", "m/code/__torch__.py": code}
    )


def run(source, **inputs):
    return list(tercel.load(source).prepare().run(inputs).values())


@pytest.mark.parametrize("name", ARCHIVES)
def test_results_are_pytorchs(name):
    model = tercel.load(FOLDER / name)
    session = model.prepare()
    for inputs, expected in cases_of(name, model):
        for ours, theirs in zip(session.run(inputs).values(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


def test_declarations():
    exported = tercel.load(FOLDER / "Convolutional_exported.pt2")
    (x,) = exported.inputs
    assert (x.name, x.dtype, x.shape[1]) == ("x", np.float32, 2)
    assert isinstance(x.shape[0], str)
    for manner in "traced.pt", "scripted.pt", "exported.pt2":
        model = tercel.load((FOLDER / f"Convolutional_{manner}").read_bytes(), encoding="pytorch")
        assert [info.name for info in model.outputs] == ["scores", "best"]
        assert {"layers.0.weight", "head.bias"} <= set(model.weights)
        assert "layers.1.running_var" not in model.weights
    containers = tercel.load(FOLDER / "Containers_scripted.pt")
    assert [info.name for info in containers.inputs] == ["pair_0", "pair_1"]
    assert [info.name for info in containers.outputs] == ["low", "high"]


@pytest.mark.parametrize("name", [name for name in ARCHIVES if name.startswith("Attentive")])
def test_attention_is_fused(name):
    model = tercel.load(FOLDER / name)
    inputs, _ = next(cases_of(name, model))
    assert any(
        "attention" in kernel["name"] for kernel in model.prepare().report(inputs)["kernels"]
    )


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (4, 2, "at least 6"),
        (14, 7, "at most 12"),
        (7, 3, "is 2 n"),
        (8, 1, 'goes with axis 0 of "x"'),
    ],
)
def test_sizes_that_the_export_rules_out_are_refused(x, y, message):
    with pytest.raises(tercel.Error, match=message):
        run(FOLDER / "Bounded_exported.pt2", x=np.ones(x, "f"), y=np.ones(y, "f"))


def test_an_exports_guards_are_checked():
    with pytest.raises(tercel.Error, match=r"exported for inputs where.*% 2\) == 0"):
        run(FOLDER / "Convolutional_core.pt2", x=np.ones((2, 2, 5, 4), "f"))


def run_guarded(size, count, guard=None):
    entries = entries_of("Guarded_exported.pt2")
    if guard:
        document = json.loads(entries["archive/models/model.json"])
        entries["archive/models/model.json"] = json.dumps(document | {"guards_code": [guard]})
    return run(zipped(entries), parts_odd_key=np.ones(size, "f"), count=np.array(count))


@pytest.mark.parametrize(
    ("size", "count", "message"),
    [(3, 8, "Odd-key"), (4, 7, r"'count'\] % 2"), (4, 4, '"count" is at least 6')],
)
def test_guards_on_integers_and_on_nested_inputs_are_checked(size, count, message):
    with pytest.raises(tercel.Error, match=f"exported for inputs where.*{message}"):
        run_guarded(size, count)


@pytest.mark.parametrize(
    "guard",
    [
        "L['parts'].Odd_key.size()[0] == 4",
        "L['flat_args'][0].size()[0] == 4",
        "L['keywords']['count'] == 8",
        "(L['count'] & 3 | 1) == 1",
        "(-L['count'] > -10) == True and L['count'] > -math.inf",
    ],
)
def test_each_spelling_of_a_guard_is_checked(guard):
    np.testing.assert_array_equal(run_guarded(4, 8, guard)[0], [9] * 4)
    with pytest.raises(tercel.Error, match="exported for inputs where"):
        run_guarded(6, 10, guard)


def test_only_guards_on_layout_are_passed_over():
    np.testing.assert_array_equal(run_guarded(2, 8, "L['x']._base.size()[1] == 9")[0], [9, 9])
    for guard, cause in ("L['x'] == 1", 'no input "x"'), ("odd(L['count'])", 'lacks "odd"'):
        with pytest.raises(tercel.Error, match=f"guard .*{cause}"):
            run_guarded(4, 8, guard)


def test_a_models_own_exception_is_an_error():
    with pytest.raises(tercel.Error, match="rows must have three entries"):
        run(FOLDER / "Branches_scripted.pt", x=np.ones((2, 4), "f"))


@pytest.mark.parametrize(
    "alias",
    [
        "y = torch.reshape(torch.t(x), [-1])",
        "if bool(torch.sum(x)):\n  y = x\nelse:\n  y = torch.neg(x)",
    ],
)
def test_a_write_that_may_reach_another_tensor_is_refused_only_if_that_is_read(alias):
    x = np.ones((1, 2), "f")
    (y,) = run(scripted(f"{alias}\n_0 = torch.add_(y, 1)\nreturn torch.sum(y)"), x=x)
    assert y == 4
    with pytest.raises(tercel.Error, match="cannot tell whether the two share memory"):
        run(scripted(f"{alias}\n_0 = torch.add_(y, 1)\nreturn torch.sum(x)"), x=x)


def test_missing_operators_are_listed_at_once():
    body = "a, b = torch.linalg_qr(x)\nreturn ops.vendor.foo(torch.digamma(a), torch.digamma(b))"
    with pytest.raises(tercel.Error, match=r"3 operators.*aten.digamma \(2.*linalg_qr.*vendor.foo"):
        tercel.load(scripted(body))


def test_a_traces_numbers_do_not_widen_its_tensors():
    entries = entries_of("WritesThroughViews_traced.pt")
    code = entries["archive/code/__torch__.py"].decode()
    start = code[: code.index("\n", code.index(") ->"))]
    body = "return torch.mul(torch.sum(torch.to(x, 3), dtype=3), CONSTANTS.c0)"
    entries["archive/code/__torch__.py"] = f"{start}\n    {body}\n"
    (y,) = run(zipped(entries), x=np.ones((3, 4), "f"))
    np.testing.assert_array_equal(y, np.int32(24), strict=True)


def test_a_custom_operator():
    operators = {"vendor.foo": lambda x, by: x * by}
    model = tercel.load(scripted("return ops.vendor.foo(x, by=3)"), operators=operators)
    assert model.prepare().run({"x": np.ones(1, "f")})["output"] == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("state_dict.pth", "a state dict.*load_state_dict.*torch.export.save"),
        ("old_state_dict.pth", "a state dict"),
        ("module.pth", "a pickled module.*torch.export.save"),
    ],
)
def test_files_of_torch_save_get_advice(name, message):
    with pytest.raises(tercel.Error, match=message):
        tercel.load(FOLDER / name)


def test_a_truncated_download_is_called_one():
    with pytest.raises(tercel.Error, match="truncated"):
        tercel.load((FOLDER / "module.pth").read_bytes()[:500])


def test_a_pickle_calls_nothing(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    with pytest.raises(tercel.Error, match=r'objects that "io\.open" makes'):
        tercel.load(scripted("return x", data=pickle.dumps(Touch(), 2)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return (self).forward(x, )", "nests more than"),
        ("return " + "[" * 9999, "less deep"),
        ("a = [x]\n" + "a = torch.add(a, a)\n" * 40 + "return x", "more work"),
        ("a = [x]\n_0 = torch.append(a, a)\nreturn a", "nest more than"),
        ("return torch.dropout(x, 0.5, True)", r"training mode; call eval\(\)"),
    ],
    ids=["recursion", "brackets", "doubling", "cycle", "training"],
)
def test_code_that_cannot_run_is_refused(body, message):
    with pytest.raises(tercel.Error, match=message):
        run(scripted(body), x=np.ones(1, "f"))


@pytest.mark.parametrize("name", ARCHIVES)
def test_damage_gives_an_error_or_a_model(name):
    """Entries are damaged inside a whole archive too, where no checksum gives it away."""
    rng = random.Random(name)
    whole, entries = (FOLDER / name).read_bytes(), entries_of(name)
    inputs, _ = next(cases_of(name, tercel.load(whole)))
    parsed = [entry for entry in entries if entry.endswith((".pkl", ".py", "l.json", "g.json"))]

    def damaged(content):
        content = content or b" "
        at = rng.randrange(len(content))
        byte = bytes([rng.choice([rng.randrange(256), rng.choice(content)])])
        return content[:at] + byte + content[at + 1 :] * (rng.random() < 0.9)

    refusals = 0
    for entry in rng.choices([None, *parsed], k=40):
        source = zipped(entries | {entry: damaged(entries[entry])}) if entry else damaged(whole)
        try:
            model = tercel.load(source)
            if not name.startswith(("Loops", "HigherOrder")):  # a damaged loop may never end
                model.prepare(threads=1).run(inputs)
        except tercel.Error:
            refusals += 1
    assert refusals > 0


def test_operators_run_or_refuse_whatever_their_arguments():
    rng = random.Random(0)
    pool = ["x", "y", "i", "0", "1", "2", "0.5", "False", "None", "[1]", "[2, 2]", "[x, y]"]
    page = (FOLDER.parents[2] / "docs/operators.md").read_text()
    table = page.split("## `pytorch`:")[1].split("##")[0]
    names = {
        name for row in table.splitlines()[4:-1] for name in row.split(" | ")[1][:-2].split(", ")
    }

    def runs(name):
        shape = rng.choice([[4], [4, 4], [2, 2, 4], [2, 2, 4, 4]])
        inputs = {"x": np.ones(shape, "f"), "y": np.ones(shape, "f")}
        arguments = ["x" if rng.random() < 0.8 else rng.choice(pool)]
        for _ in range(10):
            arguments += rng.choices(pool, k=rng.randrange(2))
            body = f"i = torch.to(y, 4)\nreturn torch.{name}({', '.join(arguments)})"
            try:
                return bool(run(scripted(body, "x: Tensor, y: Tensor"), **inputs))
            except tercel.Error as error:
                if "is missing" not in str(error):
                    break
        return False

    assert sum(any(runs(name) for _ in range(12)) for name in sorted(names)) > len(names) / 2


@pytest.mark.parametrize(
    ("call", "shape", "message"),
    [
        ("split(x, -1)[0]", [0], "cannot have the length -1"),
        ("diag_embed(x, torch.sub(-9223372036854775807, 1))", [2], "too many elements"),
        (
            "_upsample_bilinear2d_aa(x, [2, 2], False, 1e-30, 1e-30)",
            [1, 1, 4, 4],
            "too many elements",
        ),
        ("_trilinear(x, x, x, [4294967296], [0], [0], [0])", [2], "4294967296 is out of range"),
    ],
)
def test_arguments_at_the_ends_of_their_ranges_are_refused(call, shape, message):
    with pytest.raises(tercel.Error, match=message):
        run(scripted(f"return torch.{call}"), x=np.ones(shape, "f"))
