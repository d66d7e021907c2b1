"""Classification, detection and segmentation."""

from dataclasses import replace
from itertools import pairwise

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.models.export import Field, Recipe, to_f16, to_int8


def on_images(module: nn.Module, batch: int, height: int, width: int) -> Recipe:
    return Recipe(module, {"images": torch.randn(batch, 3, height, width)})


def classifier(name: str, batch: int = 1, side: int = 224) -> Recipe:
    return on_images(torchvision.models.get_model(name), batch, side, side)


def conv(
    inputs: int, outputs: int, size: int, stride: int = 1, activation: type[nn.Module] = nn.SiLU
) -> nn.Module:
    return torchvision.ops.Conv2dNormActivation(
        inputs, outputs, size, stride, activation_layer=activation
    )


class CrossStage(nn.Module):
    """Half of the channels pass through residual blocks, and every step's result is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.enter = conv(inputs, outputs, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(depth)
        )
        self.leave = conv((2 + depth) * half, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class PoolPyramid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter, self.leave = conv(width, width // 2, 1), conv(2 * width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.enter(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, stride=1, padding=2))
        return self.leave(torch.cat(parts, 1))


class Detector(nn.Module):
    """A one-stage detector in the manner of the small YOLOs: backbone, two-way neck and heads."""

    def __init__(self) -> None:
        super().__init__()

        def stage(width: int, depth: int) -> nn.Module:
            return nn.Sequential(conv(width // 2, width, 3, 2), CrossStage(width, width, depth))

        self.fine = nn.Sequential(conv(3, 16, 3, 2), stage(32, 1), stage(64, 2))
        self.middle = stage(128, 2)
        self.coarse = nn.Sequential(stage(256, 1), PoolPyramid(256))
        self.upward = nn.ModuleList([CrossStage(384, 128), CrossStage(192, 64)])
        self.shrink = nn.ModuleList([conv(64, 64, 3, 2), conv(128, 128, 3, 2)])
        self.downward = nn.ModuleList([CrossStage(192, 128), CrossStage(384, 256)])
        self.heads = nn.ModuleList(
            nn.Sequential(conv(width, 80, 3), conv(80, 80, 3), nn.Conv2d(80, 84, 1))
            for width in (64, 128, 256)
        )

    def forward(self, images: Tensor) -> Tensor:
        def join(small: Tensor, large: Tensor) -> Tensor:
            return torch.cat([functional.interpolate(small, scale_factor=2.0), large], 1)

        fine = self.fine(images)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.upward[0](join(coarse, middle))
        fine = self.upward[1](join(middle, fine))
        middle = self.downward[0](torch.cat([self.shrink[0](fine), middle], 1))
        coarse = self.downward[1](torch.cat([self.shrink[1](middle), coarse], 1))
        maps = zip(self.heads, (fine, middle, coarse), strict=True)
        return torch.cat([head(x).flatten(2) for head, x in maps], 2)


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128, 256), classes: int = 4) -> None:
        super().__init__()

        def pair(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                conv(inputs, outputs, 3, activation=nn.ReLU),
                conv(outputs, outputs, 3, activation=nn.ReLU),
            )

        self.stem = pair(3, widths[0])
        self.encoders = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), pair(narrow, wide)) for narrow, wide in pairwise(widths)
        )
        rising = list(pairwise(reversed(widths)))
        self.enlargers = nn.ModuleList(nn.ConvTranspose2d(*step, 2, stride=2) for step in rising)
        self.decoders = nn.ModuleList(pair(2 * narrow, narrow) for _, narrow in rising)
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        x, skipped = self.stem(images), []
        for encoder in self.encoders:
            skipped.append(x)
            x = encoder(x)
        for enlarge, decoder in zip(self.enlargers, self.decoders, strict=True):
            x = decoder(torch.cat([skipped.pop(), enlarge(x)], 1))
        return self.head(x)


def deeplab() -> Recipe:
    module = torchvision.models.get_model("deeplabv3_mobilenet_v3_large", weights_backbone=None)
    return on_images(Field(module, "out"), 1, 320, 320)


RECIPES = {
    "mobilenet_v3": lambda: classifier("mobilenet_v3_large"),
    "shufflenet_v2_b2": lambda: classifier("shufflenet_v2_x1_0", batch=2),
    "squeezenet": lambda: classifier("squeezenet1_1", side=227),
    "resnet34_b4": lambda: classifier("resnet34", batch=4, side=160),
    "regnet_y_800mf": lambda: classifier("regnet_y_800mf", side=256),
    "densenet121": lambda: classifier("densenet121"),
    "convnext_tiny": lambda: classifier("convnext_tiny", side=192),
    "swin_tiny": lambda: classifier("swin_t"),
    "detector": lambda: on_images(Detector(), 1, 384, 640),
    "unet": lambda: on_images(UNet(), 1, 256, 256),
    "deeplab_v3": deeplab,
    "resnet18_b2_f16": lambda: replace(classifier("resnet18", batch=2, side=192), convert=to_f16),
    "mobilenet_v2_int8": lambda: replace(classifier("mobilenet_v2"), convert=to_int8),
}
