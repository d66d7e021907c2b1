"""The networks that every format has, as ONNX: the times that the other formats should match."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.formats.sample import Format, Run, Sample
from benchmarks.workload import Arrays, Workload


def export(name: str, path: Path) -> Sequence[Arrays]:
    import torch
    import torchvision

    from benchmarks.models.export import Recipe, write

    torch.manual_seed(0)
    x = torch.randn(1, 3, 224, 224)
    write(Recipe(torchvision.models.get_model(name), {"x": x}), Workload(path.parent))
    return [{"x": x.numpy()}]


def start(model: Path, threads: int) -> Run:
    import onnxruntime

    from benchmarks.engines import Setup, load_onnxruntime

    return load_onnxruntime(onnxruntime, Setup(model, {}, ["y"], threads, "native"))


# Each is torchvision's, on one image of 224 by 224.
SAMPLES = [Sample(n, partial(export, n), network=n) for n in ("mobilenet_v2", "resnet18")]
FORMAT = Format("onnx", "ONNX Runtime", "model.onnx", SAMPLES, start)
