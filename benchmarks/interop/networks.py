"""The networks that scenarios/pytorch.py exports, and the two exporters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torchvision
from torch import Tensor, nn

WIDTH = 256
OPSET = 18


class Cnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = torchvision.models.resnet18()

    def forward(self, x: Tensor) -> Any:
        return self.body(x)


class Encoder(nn.Module):
    """Its attention is written out, since tracing PyTorch's own fixes the length."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(EncoderLayer() for _ in range(4)), nn.LayerNorm(WIDTH))

    def forward(self, x: Tensor) -> Any:
        return self.layers(x)


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Any:
        batch, length, _ = x.shape
        heads = self.project(x).reshape(batch, length, 3, 4, WIDTH // 4).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*heads.unbind(0))
        x = x + self.merge(attended.transpose(1, 2).reshape(batch, length, WIDTH))
        return x + self.feed_forward(x)


class Functions(Encoder):
    """Exported with each layer as a call of a local function."""


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, 128, num_layers=2, batch_first=True, bidirectional=True)
        self.tag = nn.Linear(256, 17)

    def forward(self, x: Tensor) -> Any:
        return self.tag(self.lstm(x)[0]).log_softmax(-1)


class Loop(nn.Module):
    """A loop over an open axis, with a branch on computed values, that fills a list."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        state = torch.zeros_like(x[:, 0])
        states = []
        for step in range(x.size(1)):
            mixed = self.cell(torch.cat([x[:, step], state], 1))
            state = torch.tanh(mixed) if bool(x[0, step, 0] > 0) else torch.sigmoid(mixed) * state
            states.append(state)
        return torch.stack(states, 1)


class Cond(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.one, self.other = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Any:
        return torch.cond(
            x.mean() > 0, lambda x: self.one(x).relu(), lambda x: self.other(x).tanh() + x, (x,)
        )


def seeded(name: str) -> Any:
    torch.manual_seed(0)
    return globals()[name]().eval().requires_grad_(False)


def export_by_script(network: Any, shape: Sequence[int], open_axes: list[int], path: Path) -> None:
    torch.onnx.export(
        torch.jit.script(network) if isinstance(network, Loop) else network,
        (torch.randn(shape),),
        path,
        dynamo=False,
        opset_version=OPSET,
        input_names=["x"],
        dynamic_axes={"x": {axis: f"axis{axis}" for axis in open_axes}},
        export_modules_as_functions={EncoderLayer} if isinstance(network, Functions) else False,
    )


def export_by_dynamo(network: Any, shape: Sequence[int], open_axes: list[int], path: Path) -> None:
    torch.onnx.export(
        network,
        (torch.randn(shape),),
        path,
        dynamo=True,
        opset_version=OPSET,
        input_names=["x"],
        dynamic_shapes=[dict.fromkeys(open_axes, torch.export.Dim.DYNAMIC)],
    )
