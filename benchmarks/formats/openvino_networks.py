"""The PyTorch networks that OpenVINO's converter is given."""

from collections.abc import Callable
from dataclasses import replace

import torch
import transformers
from torch import Tensor, nn

from benchmarks.models import text, vision
from benchmarks.models.export import Field, Recipe


class Tagger(nn.Module):
    def __init__(self, layer: type[nn.LSTM | nn.GRU]) -> None:
        super().__init__()
        self.layers = layer(64, 128, num_layers=2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(256, 17)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.layers(x)[0])


class Spectrogram(nn.Module):
    """A second of sound, through a short-time transform and dilated convolutions."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(512))
        self.enter = nn.Conv1d(257, 128, 3, 2)
        self.blocks = nn.ModuleList(
            nn.Conv1d(128, 128, 3, padding=d, dilation=d) for d in (1, 2, 4, 8)
        )

    def forward(self, x: Tensor) -> Tensor:
        bins = torch.stft(x, 512, 160, window=self.window, return_complex=True)
        y = self.enter(torch.view_as_real(bins).square().sum(-1).log1p())
        for block in self.blocks:
            y = y + nn.functional.silu(block(y))
        return y.mean(2)


class Step(text.Step):
    """The library starts each layer's cache as an empty list, which the converter refuses."""

    def cache_of(self, past: tuple[Tensor, ...]) -> transformers.DynamicCache:
        cache = super().cache_of(past)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            layer.keys, layer.values = keys, values
        return cache


def llama_step() -> Recipe:
    recipe = text.llama_step(256)
    return replace(recipe, module=Step(recipe.module.decoder))


def tagger(layer: type[nn.LSTM | nn.GRU]) -> Recipe:
    return Recipe(Tagger(layer), {"x": torch.randn(1, 50, 64)}, open_axes={"x": {1: "length"}})


def bert() -> Recipe:
    """BERT-mini."""
    config = transformers.BertConfig(
        16000, 256, num_hidden_layers=4, num_attention_heads=4, intermediate_size=1024
    )
    module = Field(transformers.BertModel(config), "last_hidden_state")
    return replace(text.distilbert(2, 64), module=module)


def wav2vec2() -> Recipe:
    config = transformers.Wav2Vec2Config(
        hidden_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=1024,
        conv_dim=(128,) * 7,
    )
    module = Field(transformers.Wav2Vec2ForCTC(config), "logits")
    return Recipe(module, {"x": torch.randn(1, 16000)}, open_axes={"x": {1: "samples"}})


RECIPES: dict[str, Callable[[], Recipe]] = {
    "mobilenet_v2": lambda: vision.classifier("mobilenet_v2"),
    "resnet18": lambda: vision.classifier("resnet18"),
    "mobilenet_v3": lambda: vision.classifier("mobilenet_v3_large"),
    "shufflenet_v2": lambda: vision.classifier("shufflenet_v2_x1_0"),
    "efficientnet": lambda: vision.classifier("efficientnet_b0", side=160),
    "convnext": lambda: vision.classifier("convnext_tiny", side=128),
    "swin": lambda: vision.classifier("swin_t", side=112),
    "detector": lambda: vision.on_images(vision.Detector(), 1, 256, 320),
    "unet": lambda: vision.on_images(vision.UNet(), 1, 128, 128),
    "deeplab_v3": vision.deeplab,
    "bert": bert,
    "distilbert": lambda: text.distilbert(2, 48),
    "llama": llama_step,
    "lstm": lambda: tagger(nn.LSTM),
    "gru": lambda: tagger(nn.GRU),
    "wav2vec2": wav2vec2,
    "spectrogram": lambda: Recipe(Spectrogram(), {"x": torch.randn(1, 16000)}),
}
