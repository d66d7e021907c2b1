"""Tensors on a GPU, against NumPy and against the same code on the CPU."""

import copy
import itertools

import numpy as np
import pytest
from small_models import WEIGHT, check_dense, dense_input, dense_layer, refusal
from test_device_sessions import GPU, on_gpu, python

import tercel
from tercel import nn, optim

X = np.linspace(-1, 2, 12, dtype=np.float32).reshape(4, 3)

SWITCHES = ["eager", "cached", "fuse", "share_buffers", "record", "fork"]
MODES = [dict(zip(SWITCHES, on, strict=True)) for on in itertools.product([False, True], repeat=6)]


def expect(x, device, values):
    assert x.device == device
    np.testing.assert_allclose(x.numpy(), values, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda device: tercel.full((2, 3), 7, device=device),
        lambda device: tercel.eye(3, device=device),
        lambda device: tercel.arange(2, 9, 3, device=device),
        lambda device: tercel.zeros((0, 3), device=device) + 1,
        lambda device: tercel.ones_like(tercel.asarray(X, device=device)),
        lambda device: tercel.from_dlpack(X, device=device),
        lambda device: tercel.tensor([tercel.tensor(X, device=device), X]),
        lambda device: tercel.tensor(X, device=device)[2],
        lambda device: tercel.nonzero(tercel.tensor(X, device=device))[1],
        lambda device: tercel.unique_counts(tercel.tensor([3, 1, 3], device=device)).counts,
        lambda device: tercel.uniform((5,), generator=tercel.Generator(1), device=device),
        lambda device: copy.deepcopy(tercel.tensor(X, device=device)),
    ],
)
def test_a_tensor_is_made_on_its_device(make):
    expect(make(GPU), GPU, make("cpu").numpy())


def test_elements_reach_the_host_by_every_door(tmp_path):
    x = on_gpu(X)
    tercel.save_safetensors({"x": x}, tmp_path / "x")
    expect(tercel.load_safetensors(tmp_path / "x", device=GPU)["x"], GPU, X)
    for elements in (x.numpy(), np.asarray(x), np.from_dlpack(x), x.tolist()):
        np.testing.assert_array_equal(elements, X)
    assert repr(on_gpu([1, 2])) == f'tensor([1, 2], dtype=int64, device="{GPU}")'
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, copy=False)
    assert tercel.asarray(x, device=GPU.split(":")[0], copy=False) is x


@pytest.mark.parametrize("modes", MODES, ids=lambda modes: "+".join(filter(modes.get, modes)))
def test_values_and_gradients_cross_devices_in_every_mode(modes):
    def function(a, b):
        there = tercel.sin(a) * b
        return tercel.sum(tercel.sin(there.to_device("cpu")).to_device(GPU) * b)

    with tercel.modes(**modes):
        for run in (function, tercel.compile(function)):
            y, (da, db) = tercel.value_and_grad(run, (0, 1))(tercel.tensor(X), on_gpu(2 * X))
            there = np.sin(X) * 2 * X
            expect(y, GPU, np.sum(np.sin(there) * 2 * X))
            expect(da, "cpu", np.cos(there) * 4 * X * X * np.cos(X))
            expect(db, GPU, np.sin(there) + np.cos(there) * there)
            expect(run(tercel.tensor(X), on_gpu(2 * X)), GPU, y.numpy())


def test_each_operation_runs_on_its_own_device():
    x = tercel.tensor(X)
    y = tercel.sin(x) * tercel.sin(x.to_device(GPU))
    report = tercel.report_graph(y)
    placed = zip(report["kernels"], report["devices"], strict=True)
    assert [device for kernel, device in placed if kernel != "upload"] == ["cpu", GPU]
    expect(y, GPU, np.sin(X) ** 2)


def test_a_tensor_that_is_held_is_moved_once():
    moved = tercel.tensor(X).to_device(GPU)
    tercel.compute(tercel.sin(moved))
    assert moved.is_computed


def test_a_compiled_function_is_traced_for_each_device():
    generator, peer = tercel.Generator(3), tercel.Generator(3)
    traced = []

    @tercel.compile
    def noisy(x):
        traced.append(x.device)
        return x + tercel.uniform(x.shape, generator=generator, device=x.device)

    for device in ["cpu", GPU, GPU, "cpu"]:
        noise = tercel.uniform(X.shape, generator=peer).numpy()
        expect(noisy(tercel.tensor(X, device=device)), device, X + noise)
    assert traced == ["cpu", GPU]


@pytest.mark.parametrize("wrap", [lambda step: step, tercel.compile], ids=["lazy", "compiled"])
@pytest.mark.parametrize("fork", [False, True])
def test_training_goes_on_when_a_module_moves(wrap, fork):
    def train(devices):
        tercel.seed(0)
        layer = nn.Linear(3, 2)
        optimizer = optim.SGD(layer.parameters(), lr=0.1, momentum=0.9)
        step = wrap(lambda x: optimizer.minimize(tercel.mean(layer(x) ** 2)))
        for device in devices:
            assert layer.to_device(device) is layer
            assert step(X).device == layer.weight.device == device
            assert {value.device for value in optimizer.state_dict().values()} == {device}
        return layer.weight

    with tercel.modes(fork=fork):
        expect(train(["cpu", GPU, GPU, "cpu", GPU]), GPU, train(["cpu"] * 5).numpy())


def test_a_parameter_keeps_its_device():
    layer = nn.Linear(3, 4, bias=False, device=GPU)
    layer.load_state_dict({"weight": X})
    expect(layer.weight, GPU, X)

    @tercel.compile
    def move(x):
        y = layer(x)
        layer.to_device("cpu")
        return y

    with refusal("bad_input", "cannot move"):
        move(X)


def test_a_model_is_a_function_on_the_device():
    model, x = tercel.load(dense_layer()), on_gpu(dense_input(3))
    outputs = model({"x": x})
    dx, dw = tercel.grad(tercel.sum(outputs["product"]), [x, model.weights["weight"]])
    expect(dx, GPU, np.tile(WEIGHT.sum(1), (3, 1)))
    expect(dw, "cpu", np.tile(dense_input(3).sum(0), (300, 1)).T)
    assert outputs["y"].device == GPU
    check_dense(outputs, dense_input(3))
    trained = model.with_weights({"weight": on_gpu(WEIGHT)})
    check_dense(trained.prepare().run({"x": x}), dense_input(3))


def test_two_gpus_do_not_mix():
    program = """
a, b = (tercel.tensor([1.0], device=f"opencl:{n}") for n in (0, 1))
print((a.to_device(b.device) + b).to_device(a.device))
try:
    a + b
except tercel.Error as error:
    print(error)"""
    assert python(program, POCL_DEVICES="pthread pthread").splitlines() == [
        'tensor([2], dtype=float32, device="opencl:0")',
        "the operands are on both opencl:0 and opencl:1; to_device brings them together",
    ]
