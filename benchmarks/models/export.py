"""From a PyTorch module to a workload, in f32, f16 or int8."""

from collections.abc import Callable
from dataclasses import dataclass, field

import onnx
import torch
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from torch import Tensor, nn

from benchmarks.workload import Arrays, Workload


@dataclass
class Recipe:
    module: nn.Module
    inputs: dict[str, Tensor]
    outputs: tuple[str, ...] = ("y",)
    open_axes: dict[str, dict[int, str]] = field(default_factory=dict)
    convert: Callable[[Workload], None] | None = None


class Field(nn.Module):
    """One named result of a module that returns several."""

    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self.name = module, name

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.module(*inputs)[self.name]


@torch.no_grad()
def condition(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    """Gives the weights the traits of trained ones that matter to speed and to rounding."""
    for name, parameter in module.named_parameters():
        if name.endswith("layer_scale"):  # starts so small that it would hide its block's errors
            parameter.uniform_(0.1, 0.3)
        elif parameter.std() == 0:  # an exporter drops a bias of zeros, and shares equal tensors
            parameter.add_(torch.randn_like(parameter), alpha=0.04)

    batch_norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
    module.eval()
    for layer in batch_norms:
        # A gain under one keeps a deep random network from amplifying its rounding errors.
        layer.weight.uniform_(0.4, 0.8)
        layer.bias.uniform_(0.0, 0.4)
        layer.momentum = 1.0
        layer.train()
    if batch_norms:
        module(*(torch.cat([x, torch.randn_like(x)]) for x in inputs))
        module.eval()
    for layer in batch_norms:
        layer.running_var.clamp_(min=0.1 * layer.running_var.mean().item())


def write(recipe: Recipe, workload: Workload) -> None:
    inputs = tuple(recipe.inputs.values())
    condition(recipe.module, inputs)
    workload.folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        recipe.module,
        inputs,
        workload.model,
        input_names=list(recipe.inputs),
        output_names=list(recipe.outputs),
        dynamic_axes=recipe.open_axes,
        opset_version=17,
        dynamo=False,
    )
    workload.save_inputs({name: x.numpy() for name, x in recipe.inputs.items()})
    if recipe.convert:
        recipe.convert(workload)


def to_f16(workload: Workload) -> None:
    """Weights and activations in f16, between inputs and outputs that stay in f32."""
    model = convert_float_to_float16(onnx.load(workload.model), keep_io_types=True)
    OnnxModel(model).topological_sort()  # the converter appends its casts
    onnx.save(model, workload.model)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, workload: Workload) -> None:
        self.feeds = workload.feeds()

    def get_next(self) -> Arrays | None:
        return self.feeds.pop() if self.feeds else None


def to_int8(workload: Workload) -> None:
    """Static quantization in the QDQ form, with a scale for each output channel."""
    quantization.quantize_static(
        workload.model,
        workload.model,
        Calibration(workload),
        quant_format=quantization.QuantFormat.QDQ,
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # or the peers' sums saturate on processors without VNNI
    )
