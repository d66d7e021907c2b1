"""TorchScript archives, beside PyTorch's JIT on the frozen module."""

from pathlib import Path

from benchmarks.formats.pytorch_samples import runner, samples
from benchmarks.formats.sample import Format, Run


def start(model: Path, threads: int) -> Run:
    return runner(lambda torch: torch.jit.freeze(torch.jit.load(model).eval()), threads)


FORMAT = Format("torchscript", "PyTorch", "model.pt", samples("write_torchscript"), start)
