"""The Python side of tensors: conversions, containers, callbacks and threads."""

import copy
import gc
import pickle
import re
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import tercel

ROOT = Path(__file__).parents[2]


def test_nothing_changes_a_tensor():
    source = np.arange(3.0)
    x = tercel.tensor(source)
    imported, later, view, old = tercel.from_dlpack(source), x + 0, x[:], x
    source[0] = x.numpy()[0] = np.array(x)[0] = np.from_dlpack(x)[0] = 9
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 9
    x += 1
    assert old.tolist() == [0, 1, 2]
    old[1] = 9
    assert [t.tolist() for t in (imported, later, view)] == [[0, 1, 2]] * 3
    assert (x.tolist(), old.tolist()) == ([1, 2, 3], [0, 9, 2])


def test_conversions():
    data = (1, 1.0, True, [], [1, 2.0], np.float64(1), [np.ones(1)], 2**63)
    assert [tercel.tensor(value).dtype.name for value in data] == [
        *("int64", "float32", "bool", "float32", "float32", "float64", "float64", "uint64")
    ]
    x = tercel.tensor(np.arange(6, dtype=">i2").reshape(3, 2).T)
    assert (x.shape, x.ndim, x.size, x.device, len(x)) == ((2, 3), 2, 6, "cpu", 2)
    assert [row.tolist() for row in x] == x.tolist() == x.T.mT.tolist() == [[0, 2, 4], [1, 3, 5]]
    assert (int(x[1, 1]), float(x[1, 2]), bool(x[0, 0]), "abc"[x[0, 1]]) == (3, 5.0, False, "c")
    assert f"{x[1, 0] / 3:.2f} {x[0]}" == "0.33 tensor([0, 2, 4], dtype=int16)"
    assert x.__array_namespace__() is tercel
    assert (x == None) is False  # noqa: E711
    for other in np.ones(3), np.float32(1), [1, 1, 1]:
        assert (other - x[0]).tolist() == [1, -1, -3]
        assert isinstance(other < x, tercel.Tensor)


def test_tensors_in_a_list_keep_their_history():
    x = tercel.tensor(3.0)
    assert tercel.grad(tercel.tensor([[x * x, 1.0]]), x).item() == 6


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, ml_dtypes.bfloat16, np.float64])
def test_pickling(dtype):
    x = tercel.astype(tercel.eye(2), dtype)
    for twin in pickle.loads(pickle.dumps(x)), copy.deepcopy(x):
        assert_array_equal(twin.numpy(), np.eye(2).astype(dtype), strict=True)


def test_dlpack():
    array = np.arange(24, dtype="f").reshape(4, 6)
    for source in array, array.T, array[::-2, 1::3], array[:0], array > 3, array[1, 1, ...]:
        assert_array_equal(np.from_dlpack(tercel.from_dlpack(source)), source, strict=True)
    shared = np.from_dlpack(tercel.from_dlpack(array, copy=False), copy=False)
    assert np.shares_memory(shared, array)
    assert not shared.flags.writeable
    with pytest.raises(BufferError, match="contiguous"):
        tercel.from_dlpack(array.T, copy=False)
    with pytest.raises(tercel.Error, match="DLPack"):
        tercel.from_dlpack([1])


def test_a_session_takes_tensors():
    session, image = tercel.load(ROOT / "examples/digits").prepare(), tercel.uniform((1, 1, 28, 28))
    found = session.run({"image": image})["probabilities"]
    assert_array_equal(found, session.run({"image": image.numpy()})["probabilities"])


def test_random_numbers():
    tercel.seed(5)
    first = tercel.randn(20_000)
    assert_array_equal(first, tercel.randn(20_000, generator=tercel.Generator(5)))
    assert_allclose([tercel.mean(first), tercel.std(first)], [0, 1], atol=0.03)
    spread = tercel.uniform((1000,), 2, 3, dtype=tercel.float64)
    assert 2 <= tercel.min(spread) < 2.01 < 2.99 < tercel.max(spread) < 3


def test_gradients_have_the_form_of_their_sources():
    x, unused = tercel.tensor([1.0, 2.0]), tercel.ones(2)
    found = tercel.grad(x * x * tercel.detach(x), {"a": (x, [unused])}, 0.5)
    assert (found["a"][0].tolist(), found["a"][1]) == ([1, 4], [None])
    function = tercel.value_and_grad(lambda p, k, q: tercel.sum(p["w"] ** k * q), argnums=(0, -1))
    value, (by_p, by_q) = function({"w": x}, 3, x)
    assert (value.item(), by_p["w"].tolist(), by_q.tolist()) == (17, [3, 24], [1, 8])
    with pytest.raises(tercel.Error, match="sources must be tensors"):
        tercel.grad(x, [np.ones(2)])


def test_modes():
    x, defaults = tercel.tensor([1.0]), tercel.current_modes()
    with tercel.modes(eager=True):
        dropped = tercel.sin(x)
        with tercel.record():
            kept = x * x
    assert (dropped.is_computed, kept.is_computed, (x + 1).is_computed) == (True, True, False)
    assert tercel.current_modes() == defaults
    assert tercel.grad(kept, x).item() == 2
    with pytest.raises(tercel.Error, match="record"):
        tercel.grad(dropped, x)


def test_the_report():
    y = tercel.exp(tercel.sin(tercel.tensor(np.ones(1000, "f")) + 1))
    fused = tercel.report_graph(y)
    with tercel.modes(fuse=False):
        apart = tercel.report_graph(y)
    assert (len(fused["kernels"]), fused["kernels_saved"], len(apart["kernels"])) == (1, 2, 3)
    assert fused["bytes_saved"] > 0


def test_compile_traces_once_for_each_signature():
    class Pair(NamedTuple):
        sum: tercel.Tensor
        label: str

    traced = []

    @tercel.compile
    def function(parts, *, scale):
        traced.append(scale)
        return {"pair": Pair((parts["a"] + parts["b"][0]) * scale, "text"), "none": None}

    for length, scale in (2, 1), (2, 1), (3, 1), (2, 1.0), (2, 2), (3, 1):
        x = np.random.default_rng(len(traced)).normal(size=length)
        result = function({"a": x, "b": [tercel.tensor(x)]}, scale=scale)
        assert (result["pair"].label, result["none"]) == ("text", None)
        assert_allclose(result["pair"].sum, 2 * x * scale)
    assert traced == [1, 1, 1.0, 2]
    with pytest.raises(tercel.Error, match="hashable"):
        function({}, scale=set())
    with pytest.raises(tercel.Error, match="traced"):
        tercel.compile(float)(tercel.ones(()))


def test_compiled_functions_nest_and_are_collected():
    class Model:
        def __init__(self):
            self.inner = tercel.compile(self.square)

        def square(self, x):
            return (x * x,)

        @tercel.compile
        def slope(self, x):
            return tercel.grad(self.inner(x)[0], x)

    assert Model().slope(tercel.tensor(3.0)).item() == 6
    model = Model()
    model.inner(tercel.ones(1))
    model = weakref.ref(model)
    gc.collect()
    assert model() is None


def test_apply():
    x = tercel.tensor([1.0, 2.0])
    assert tercel.apply(x, lambda v: v * v + 1).tolist() == [2, 5]
    with pytest.raises(tercel.Error, match="one element"):
        tercel.apply(x, tercel.sum)


def sine_and_cosine():
    return tercel.Operation(
        "sincos",
        lambda x: (x, x),
        lambda x: (np.sin(x), np.cos(x)),
        lambda seeds, results, _: seeds[0] * results[1] - seeds[1] * results[0],
    )


def test_an_operation_runs_on_any_thread_and_in_any_mode():
    operation = sine_and_cosine()
    slope = tercel.value_and_grad(lambda x: tercel.multiply(*operation(x)))
    functions = [slope, tercel.compile(slope)]

    def run(number):
        x = np.linspace(0, number, 5)
        with tercel.modes(eager=number % 3 == 0):
            assert_allclose(functions[number % 2](x)[1], np.cos(2 * x), atol=1e-12)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(60)))


def test_an_operations_mistakes_reach_the_caller():
    x = tercel.ones(2)
    failing = tercel.Operation("failing", lambda x: x, lambda _: 1 / 0)(x)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            failing.numpy()
    with pytest.raises(tercel.Error, match="failing"):
        tercel.grad(failing, x)
    with pytest.raises(tercel.Error, match=r"short gave float32 \[1\], but .* float32 \[2\]"):
        tercel.Operation("short", lambda x: x, lambda x: x[1:])(x).numpy()
    with pytest.raises(tercel.Error, match="TensorType"):
        tercel.Operation("shapeless", lambda _: None, abs)(x)


def test_the_process_may_end_while_a_daemon_thread_is_in_an_operation():
    script = """if True:
        import threading, tercel
        started = threading.Event()
        operation = tercel.Operation("slow", lambda x: x, lambda x: started.set() or x + 1)
        def spin():
            while True:
                operation(tercel.ones(10_000)).numpy()
        threading.Thread(target=spin, daemon=True).start()
        started.wait()
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_plot_graph(tmp_path):
    y = tercel.sin(tercel.ones(2))
    drawing = tercel.plot_graph({"wave": y})
    assert re.search("digraph.*sin", drawing.dot, re.DOTALL)
    assert "wave" in drawing.dot
    assert not y.is_computed
    if shutil.which("dot"):
        drawing.save(tmp_path / "graph.svg")
        assert "<svg" in (tmp_path / "graph.svg").read_text() == drawing._repr_svg_()


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / "tensors" / name, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_custom_operation_example():
    assert "agree with finite differences" in run_example("custom_operation.py")


def test_the_saliency_example(tmp_path):
    assert "sees a 7" in run_example("saliency.py", "-o", tmp_path / "out.png")
    picture, heat = np.hsplit(np.asarray(Image.open(tmp_path / "out.png"), float).mean(axis=2), 2)
    ink = abs(picture - np.median(picture)) > 50
    assert heat[ink].mean() > 2 * heat[~ink].mean()
