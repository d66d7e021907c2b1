"""The networks that go through both kinds of PyTorch archive, with random weights."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers
from torch import Tensor, nn

from benchmarks.models.audio import Transcriber, wav2vec2, whisper_encoder
from benchmarks.models.export import Field, Recipe, condition
from benchmarks.models.vision import Detector, deeplab
from benchmarks.workload import Arrays


@dataclass
class Network:
    module: nn.Module
    # Sets of inputs. The axes along which they differ are dynamic.
    feeds: Sequence[tuple[Tensor, ...]]
    scripted: bool = False  # rather than traced
    decomposed: bool = False  # exported in core ATen


def images(*batches: int, side: int = 224) -> list[tuple[Tensor, ...]]:
    return [(torch.randn(batch, 3, side, side),) for batch in batches]


def classifier(name: str, *batches: int, side: int = 224, **manner: bool) -> Network:
    return Network(torchvision.models.get_model(name), images(*batches, side=side), **manner)


def of_recipe(make: Callable[[], Recipe]) -> Network:
    recipe = make()
    return Network(recipe.module, [tuple(recipe.inputs.values())])


def sentences(batch: int, length: int) -> tuple[Tensor, ...]:
    lengths = length - 5 * torch.arange(batch)
    return torch.randint(8000, (batch, length)), (torch.arange(length) < lengths[:, None]).long()


class Masked(nn.Module):
    """The first result of one of Hugging Face's text models."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.model(tokens, attention_mask=mask)[0]


def text_model(kind: str, decomposed: bool = False, **settings: object) -> Network:
    config = transformers.AutoConfig.for_model(kind, vocab_size=8000, use_cache=False, **settings)
    make = transformers.T5EncoderModel if kind == "t5" else transformers.AutoModel.from_config
    return Network(
        Masked(make(config)), [sentences(2, 48), sentences(3, 20)], decomposed=decomposed
    )


SMALL_ENCODER: dict[str, Any] = {
    "hidden_size": 384,
    "intermediate_size": 1536,
    "num_hidden_layers": 4,
}


def vision_transformer() -> Network:
    config = transformers.ViTConfig(num_attention_heads=6, **SMALL_ENCODER)
    return Network(Field(transformers.ViTModel(config), "last_hidden_state"), images(1))


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(8000, 128)
        self.layers = nn.LSTM(128, 256, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(512, 17)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.layers(self.embedding(tokens))[0]).log_softmax(-1)


class Detections(nn.Module):
    """The best boxes that one of torchvision's detectors finds in an image."""

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.detector([batch[0]])[0]
        return found["boxes"], found["scores"], found["labels"]


def faster_rcnn() -> Network:
    detector = torchvision.models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, num_classes=8, box_detections_per_img=10
    )
    return Network(Detections(detector), images(1, 1, side=320))


def encoder() -> Network:
    layer = nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True)
    feeds = [(torch.randn(2, 100, 256),), (torch.randn(3, 30, 256),)]
    return Network(nn.TransformerEncoder(layer, 4), feeds, scripted=True)


NETWORKS: dict[str, Callable[[], Network]] = {
    "mobilenet_v2": partial(classifier, "mobilenet_v2", 1),
    "resnet18": partial(classifier, "resnet18", 1, scripted=True, decomposed=True),
    "efficientnet_b0": partial(classifier, "efficientnet_b0", 2, 3, side=160, scripted=True),
    "shufflenet_v2": partial(classifier, "shufflenet_v2_x1_0", 2, 3, scripted=True),
    "convnext_tiny": partial(classifier, "convnext_tiny", 1, side=160, decomposed=True),
    "swin_tiny": partial(classifier, "swin_t", 1, scripted=True),
    "vit": vision_transformer,
    "deeplab_v3": partial(of_recipe, deeplab),
    "yolo": lambda: Network(Detector(), images(1, side=320)),
    "faster_rcnn": faster_rcnn,
    "bert": partial(text_model, "bert", **SMALL_ENCODER),
    "roberta": partial(text_model, "roberta", decomposed=True, **SMALL_ENCODER),
    "t5_encoder": partial(text_model, "t5", num_layers=2),
    "encoder": encoder,
    "lstm": lambda: Network(Tagger(), [(torch.randint(8000, (2, 64)),)], scripted=True),
    "gru": lambda: Network(Transcriber(), [(torch.randn(4, 150, 64),)]),
    "whisper_encoder": partial(of_recipe, whisper_encoder),
    "wav2vec2": partial(of_recipe, wav2vec2),
}


def made(name: str) -> Network:
    torch.manual_seed(0)
    network = NETWORKS[name]()
    condition(network.module, network.feeds[0])
    return network


def named_feeds(network: Network, names: Sequence[str]) -> list[Arrays]:
    return [{n: x.numpy() for n, x in zip(names, feed, strict=True)} for feed in network.feeds]


def write_exported(name: str, path: Path) -> Sequence[Arrays]:
    network = made(name)
    first, last = network.feeds[0], network.feeds[-1]
    shapes = torch.export.ShapesCollection()
    for x, other in zip(first, last, strict=True):
        shapes[x] = {i: torch.export.Dim.AUTO for i in range(x.dim()) if x.size(i) != other.size(i)}
    program = torch.export.export(network.module, first, dynamic_shapes=shapes)
    if network.decomposed:
        program = program.run_decompositions()
    torch.export.save(program, path)
    return named_feeds(network, program.graph_signature.user_inputs)


def write_torchscript(name: str, path: Path) -> Sequence[Arrays]:
    network = made(name)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        if network.scripted:
            module = torch.jit.script(network.module)
        else:
            module = torch.jit.trace(network.module, network.feeds[0], check_trace=False)
    module.save(path)
    arguments = torch.jit.load(path).forward.schema.arguments[1:]
    return named_feeds(network, [argument.name for argument in arguments[: len(network.feeds[0])]])
