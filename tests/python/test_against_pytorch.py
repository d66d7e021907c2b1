"""Each ATen operator beside PyTorch's, on the samples that PyTorch tests itself with."""

import io
import itertools
import warnings
from pathlib import Path

import numpy as np
import pytest

import tercel

torch = pytest.importorskip("torch")
pytree = pytest.importorskip("torch.utils._pytree")
DATABASE = pytest.importorskip("torch.testing._internal.common_methods_invocations").op_db

OPERATORS = {operator.full_name: operator for operator in DATABASE}
NAMES = Path(__file__).with_name("pytorch_operators.txt").read_text().split()
# Which of two equal integers these pick is not specified.
ONLY_FLOATS = {"kthvalue", "topk"}


def is_in_scope(name, sample):
    """Not those that are random, change their weights, or that docs/formats.md lists as refused."""
    if sample.kwargs.get("dropout_p") or sample.kwargs.get("max_norm") is not None:
        return False
    if "adaptive_max_pool" in name:
        return sample.args[-1] is not True
    return name != "nn.functional.batch_norm" or sample.input.dim() > 1


def updates_statistics(name, sample):
    """Core ATen has an operator of its own for that, which only training needs."""
    if name.endswith("batch_norm"):
        return sample.kwargs.get("training") and sample.args[0] is not None
    given = [sample.kwargs.get("running_mean"), *sample.args[:1]]
    return sample.kwargs.get("use_input_stats", True) and any(x is not None for x in given)


def samples_of(name, dtype, count):
    operator = OPERATORS[name]
    if dtype not in operator.supported_dtypes("cpu"):
        return []
    torch.manual_seed(0)
    samples = itertools.islice(operator.sample_inputs("cpu", dtype), 300)
    samples = [sample for sample in samples if is_in_scope(name, sample)]
    return samples[:: max(1, -(-len(samples) // count))]


class Calls(torch.nn.Module):
    """Calls an operator on each of some samples, whose tensors are its inputs."""

    def __init__(self, name, samples):
        super().__init__()
        self.function = OPERATORS[name].op
        calls = [(sample.input, sample.args, sample.kwargs) for sample in samples]
        self.leaves, self.tree = pytree.tree_flatten(calls, lambda x: isinstance(x, torch.Size))
        self.inputs = tuple(x.clone().contiguous() for x in self.leaves if torch.is_tensor(x))

    def forward(self, *inputs):
        given = iter(inputs)
        leaves = [next(given) if torch.is_tensor(x) else x for x in self.leaves]
        calls = pytree.tree_unflatten(leaves, self.tree)
        results = pytree.tree_leaves([self.function(x, *rest, **named) for x, rest, named in calls])
        return tuple(torch.view_as_real(y.resolve_conj()) if y.is_complex() else y for y in results)


def traced(module, buffer):
    torch.jit.save(torch.jit.trace(module, module.inputs, check_trace=False), buffer)
    return torch.jit.load(io.BytesIO(buffer.getvalue()))


def exported(module, buffer):
    program = torch.export.export(module, module.inputs)
    torch.export.save(program, buffer)
    return program.module()


def decomposed(module, buffer):
    program = torch.export.export(module, module.inputs).run_decompositions()
    torch.export.save(program, buffer)
    return program.module()


def compare(module, save):
    """Gives whether PyTorch itself can save and run the module."""
    buffer = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = save(module, buffer)(*(x.clone() for x in module.inputs))
    except Exception:
        return False
    model = tercel.load(buffer.getvalue())
    inputs = {info.name: x.numpy() for info, x in zip(model.inputs, module.inputs, strict=True)}
    for ours, theirs in zip(model.prepare(threads=1).run(inputs).values(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), rtol=2e-4, atol=2e-4, strict=True)
    return True


@pytest.mark.parametrize("name", NAMES)
def test_traced(name):
    samples = samples_of(name, torch.float32, 10)
    if name not in ONLY_FLOATS:
        samples += samples_of(name, torch.int64, 3)
    assert sum(compare(Calls(name, [sample]), traced) for sample in samples) > 0


@pytest.mark.parametrize("save", [exported, decomposed])
@pytest.mark.parametrize("name", NAMES)
def test_exported(name, save):
    samples = samples_of(name, torch.float32, 3) or samples_of(name, torch.int64, 3)
    if save is decomposed and name.endswith(("batch_norm", "instance_norm")):
        samples = [
            x for x in samples_of(name, torch.float32, 30) if not updates_statistics(name, x)
        ]
    if not compare(Calls(name, samples), save):
        pytest.skip("PyTorch cannot export it")
