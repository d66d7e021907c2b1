"""Archives of `torch.export`, beside the module that PyTorch makes of them."""

from pathlib import Path

from benchmarks.formats.pytorch_samples import runner, samples
from benchmarks.formats.sample import Format, Run


def start(model: Path, threads: int) -> Run:
    return runner(lambda torch: torch.export.load(model).module(), threads)


# PyTorch cannot export the detector, whose code branches on how many boxes it finds.
SAMPLES = samples("write_exported", without=["faster_rcnn"])
FORMAT = Format("pt2", "PyTorch", "model.pt2", SAMPLES, start)
