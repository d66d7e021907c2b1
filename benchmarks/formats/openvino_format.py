"""OpenVINO IR, as `convert_model` writes it from PyTorch, and as NNCF quantizes that."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.engines import Setup, load_openvino, openvino_threads
from benchmarks.formats.sample import Format, Run, Sample
from benchmarks.workload import Arrays


def converted(network: str) -> tuple[Any, list[Arrays]]:
    """The model and its feeds. Where it has open axes, a second feed differs along them."""
    import openvino
    import torch

    from benchmarks.formats.openvino_networks import RECIPES
    from benchmarks.models.export import condition

    torch.manual_seed(0)
    recipe = RECIPES[network]()
    example = tuple(recipe.inputs.values())
    condition(recipe.module, example)
    feed = {name: x.numpy() for name, x in recipe.inputs.items()}
    shapes = [
        [-1 if axis in recipe.open_axes.get(name, ()) else n for axis, n in enumerate(x.shape)]
        for name, x in feed.items()
    ]
    with torch.no_grad():
        model = openvino.convert_model(recipe.module, example_input=example, input=shapes)
    for port, name in zip(model.inputs, feed, strict=True):
        port.get_tensor().set_names({name})
    shorter = {
        name: x[tuple(slice(None if n >= 0 else -1) for n in shape)].copy()
        for (name, x), shape in zip(feed.items(), shapes, strict=True)
    }
    return model, [feed, shorter] if recipe.open_axes else [feed]


def export(network: str, form: str, path: Path) -> Sequence[Arrays]:
    import nncf
    import openvino

    model, feeds = converted(network)
    if form == "int8":
        kind = nncf.ModelType.TRANSFORMER if "bert" in network else None
        model = nncf.quantize(model, nncf.Dataset(feeds[:1]), subset_size=1, model_type=kind)
    elif form == "int8_weights":
        model = nncf.compress_weights(model)
    elif form == "int4_weights":
        model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT4_ASYM)
    openvino.save_model(model, path, compress_to_fp16=form != "f32")
    return feeds


def start(model: Path, threads: int) -> Run:
    """It compiles for each set of shapes, which is when it is fastest."""
    import openvino

    @cache
    def compiled(*shapes: tuple[str, tuple[int, ...]]) -> Run:
        return load_openvino(openvino, Setup(model, dict(shapes), [], threads, "native"))

    return lambda feed: compiled(*((name, x.shape) for name, x in feed.items()))(feed)


def start_reference(model: Path, threads: int) -> Run:
    """Without the rounding of activations that it otherwise adds before compressed weights."""
    import openvino

    exact = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
    compiled = openvino.compile_model(model, "CPU", exact | openvino_threads(threads))
    return lambda feed: [*compiled(feed).values()]


def sample(network: str, form: str = "f16_weights", **settings: Any) -> Sample:
    name = network if form in ("f32", "f16_weights") else f"{network}_{form}"
    return Sample(name, partial(export, network, form), **settings)


# A value that is rounded the other way in one layer is a step off in all that follow from it. With
# and without its integer kernels, OpenVINO differs from itself by a third to a half of these.
QUANTIZED = {"mobilenet_v2": 0.15, "resnet18": 0.03, "bert": 0.008}

SAMPLES = [
    *(Sample(n, partial(export, n, "f32"), network=n) for n in ("mobilenet_v2", "resnet18")),
    *map(sample, ("mobilenet_v3", "shufflenet_v2", "efficientnet", "convnext", "swin")),
    *map(sample, ("detector", "unet", "deeplab_v3", "bert", "distilbert", "llama")),
    *map(sample, ("lstm", "gru", "wav2vec2", "spectrogram")),
    *(sample(n, "int8", tolerance=tolerance) for n, tolerance in QUANTIZED.items()),
    sample("llama", "int8_weights"),
    sample("llama", "int4_weights"),
]
FORMAT = Format("openvino", "OpenVINO", "model.xml", SAMPLES, start, start_reference)
