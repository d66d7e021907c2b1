"""Measuring whether the CPU or the GPU is faster. No test depends on which is."""

import numpy as np
import pytest
from command import perceptron, printed
from small_models import check_dense, dense_input, dense_layer, refusal
from test_device_sessions import GPU, on_gpu, python

import tercel


@pytest.fixture(autouse=True)
def forking():
    tercel.clear_fork_table()
    with tercel.modes(fork=True):
        yield


def wave(size):
    return tercel.sin(on_gpu(np.arange(size, dtype=np.float32))) * 2


@pytest.fixture
def saved(tmp_path):
    tercel.compute(wave(8))
    tercel.save_fork_table(tmp_path / "table")
    return tmp_path / "table"


def test_each_group_is_measured_once_for_each_size_and_its_winner_is_used():
    for size in [8, 8, 9]:
        assert wave(size).device == GPU
        np.testing.assert_allclose(wave(size), np.sin(np.arange(size)) * 2, atol=1e-5)
    first, second = tercel.fork_table()
    assert first["operation"] == "[8] -> float32[8]: sin, multiply"
    assert second["operation"] == "[9] -> float32[9]: sin, multiply"
    assert first["device"] == first["operands_on"] == GPU
    assert first["winner"] == (GPU if first["device_seconds"] < first["cpu_seconds"] else "cpu")
    assert tercel.report_graph(wave(8))["devices"] == [first["winner"]]
    with tercel.modes(fuse=False):
        tercel.compute(wave(8))
    assert len(tercel.fork_table()) == 4


def test_only_a_gpus_work_is_measured():
    tercel.compute(tercel.sin(tercel.ones(8)))
    tercel.load(dense_layer()).prepare(fork=True).run({"x": dense_input(3)})
    assert tercel.fork_table() == []


def test_a_session_measures_with_its_inputs_on_the_host():
    session = tercel.load(dense_layer()).prepare(GPU, fork=True)
    check_dense(session.run({"x": dense_input(3)}), dense_input(3))
    assert tercel.fork_table()[0]["operands_on"] == "cpu"


def test_a_users_operation_runs_once_for_each_result():
    calls = []

    def on_cpu(x):
        calls.append(x[0])
        return x

    # The two differ, so that a result tells which ran.
    source = "out0[i] = in0[i] + 1;"
    operation = tercel.Operation("mine", lambda x: x, on_cpu, opencl=source, cuda=source)
    sides = [operation(on_gpu([float(turn)])).item() - turn for turn in range(8)]
    (entry,) = tercel.fork_table()
    assert sides == [1, 0] * 3 + [entry["winner"] == GPU] * 2
    assert calls == [turn for turn, side in enumerate(sides) if side == 0]


def test_measuring_neither_draws_nor_assigns():
    generator, peer = tercel.Generator(5), tercel.Generator(5)
    total = tercel.nn.Parameter(tercel.zeros(4, device=GPU))

    @tercel.compile
    def add():
        total.value = total.value + tercel.uniform(4, generator=generator, device=GPU)

    for _ in range(3):
        add()
    assert tercel.fork_table()
    expected = sum(tercel.uniform(4, generator=peer).numpy() for _ in range(3))
    np.testing.assert_allclose(total.value, expected, rtol=1e-6)


def test_another_process_goes_by_a_saved_table(saved):
    program = f"""
tercel.load_fork_table({str(saved)!r})
with tercel.modes(fork=True):
    tercel.compute(tercel.sin(tercel.tensor([0.0] * 8, device={GPU!r})) * 2)
print(tercel.fork_table())"""
    assert python(program) == f"{tercel.fork_table()}\n"


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (lambda _: b"", "another kind of file"),
        (lambda _: dense_layer(), "another kind of file"),
        (lambda text: text.replace(b"version 1", b"version 12"), "another version"),
        (lambda text: text[:-40], "damaged"),
        (lambda text: text[:31], "damaged"),
        (lambda text: text.replace(b"sin", b"cos"), "damaged"),
    ],
)
def test_a_spoilt_file_is_refused_and_changes_nothing(saved, spoil, phrase):
    saved.write_bytes(spoil(saved.read_bytes()))
    tercel.clear_fork_table()
    with refusal("bad_input", str(saved), phrase):
        tercel.load_fork_table(saved)
    assert tercel.fork_table() == []


@pytest.mark.skipif(not GPU.startswith("opencl"), reason="only PoCL can pose as other hardware")
def test_a_table_of_other_hardware_is_refused(saved):
    program = f"""
try:
    tercel.load_fork_table({str(saved)!r})
except tercel.Error as error:
    print(error.code, error)"""
    for environment in ({"POCL_DEVICES": "basic"}, {"OCL_ICD_VENDORS": str(saved.parent)}):
        message = python(program, **environment)
        assert message.startswith("no_device")
        assert "it was measured on" in message


def test_the_command_keeps_a_table(tmp_path):
    table = tmp_path / "table"
    arguments = ["inspect", perceptron(tmp_path), "--device", GPU, "--fork-table", table]
    printed(*arguments)
    first = table.read_text()
    assert first.count("matmul") == 3
    printed(*arguments)
    assert table.read_text() == first
