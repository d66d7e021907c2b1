"""What the two kinds of PyTorch archive share."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.formats.sample import Run, Sample
from benchmarks.workload import Arrays

NAMES = """mobilenet_v2 resnet18 efficientnet_b0 shufflenet_v2 convnext_tiny swin_tiny vit
    deeplab_v3 yolo faster_rcnn bert roberta t5_encoder encoder lstm gru whisper_encoder wav2vec2"""


def write(writer: str, name: str, path: Path) -> Sequence[Arrays]:
    networks = importlib.import_module("benchmarks.formats.pytorch_networks")
    feeds: Sequence[Arrays] = getattr(networks, writer)(name, path)
    return feeds


def samples(writer: str, without: Sequence[str] = ()) -> list[Sample]:
    """`writer` is a function of `pytorch_networks`, which is imported late since PyTorch is."""
    shared = {"mobilenet_v2", "resnet18"}
    return [
        Sample(name, partial(write, writer, name), network=name if name in shared else None)
        for name in NAMES.split()
        if name not in without
    ]


def runner(load: Callable[[Any], Any], threads: int) -> Run:
    """`load` makes a module, given `torch`."""
    importlib.import_module("torchvision")  # for its operators
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    module = load(torch)

    def run(feed: Arrays) -> Sequence[Any]:
        with torch.inference_mode():
            results = module(*map(torch.from_numpy, feed.values()))
        return [x.numpy() for x in (results if isinstance(results, tuple) else [results])]

    return run
