# The compiled part of tercel.nn.

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, final

from numpy.typing import ArrayLike, DTypeLike

from tercel._native import DeviceInfo, Tensor

_Like: TypeAlias = Tensor | Parameter | ArrayLike
_Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Padding: TypeAlias = _Ints | Literal["same", "valid"]
_Device: TypeAlias = str | DeviceInfo | None
_Reduction: TypeAlias = Literal["mean", "sum", "none"]

@final
class Parameter:
    def __init__(self, value: _Like) -> None: ...
    @property
    def value(self) -> Tensor: ...
    @value.setter
    def value(self, value: _Like) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def device(self) -> str: ...
    def to_device(self, device: _Device) -> Self: ...

class Module:
    def __init__(self) -> None: ...
    def __getattr__(self, name: str, /) -> Any: ...  # noqa: ANN401
    def __setattr__(self, name: str, value: object, /) -> None: ...
    def __delattr__(self, name: str, /) -> None: ...
    def __call__(self, *args: object, **kwargs: object) -> Tensor: ...
    def forward(self, *args: Any, **kwargs: Any) -> Tensor: ...  # noqa: ANN401
    def register_buffer(self, name: str, value: _Like) -> None: ...
    def parameter(self, name: str) -> Parameter: ...
    def parameters(self) -> list[Parameter]: ...
    def named_parameters(self) -> dict[str, Parameter]: ...
    def named_buffers(self) -> dict[str, Parameter]: ...
    def children(self) -> list[Module]: ...
    def named_children(self) -> dict[str, Module]: ...
    def state_dict(self) -> dict[str, Tensor]: ...
    def load_state_dict(self, state: Mapping[str, _Like], strict: bool = True) -> None: ...
    def to_device(self, device: _Device) -> Self: ...
    def train(self, mode: bool = True) -> Self: ...
    def eval(self) -> Self: ...
    @property
    def training(self) -> bool: ...

class Linear(Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class Conv1d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Ints,
        stride: _Ints = 1,
        padding: _Padding = 0,
        dilation: _Ints = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class Conv2d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Ints,
        stride: _Ints = 1,
        padding: _Padding = 0,
        dilation: _Ints = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class Conv3d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Ints,
        stride: _Ints = 1,
        padding: _Padding = 0,
        dilation: _Ints = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class ConvTranspose1d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Ints,
        stride: _Ints = 1,
        padding: _Ints = 0,
        output_padding: _Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Ints = 1,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class ConvTranspose2d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Ints,
        stride: _Ints = 1,
        padding: _Ints = 0,
        output_padding: _Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Ints = 1,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class ConvTranspose3d(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Ints,
        stride: _Ints = 1,
        padding: _Ints = 0,
        output_padding: _Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Ints = 1,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class Embedding(Module):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class LayerNorm(Module):
    def __init__(
        self,
        normalized_shape: _Ints,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class RMSNorm(Module):
    def __init__(
        self,
        normalized_shape: _Ints,
        eps: float | None = None,
        elementwise_affine: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class GroupNorm(Module):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class BatchNorm(Module):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...

class MultiHeadAttention(Module):
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        device: _Device = None,
        dtype: DTypeLike | None = None,
    ) -> None: ...
    def forward(
        self,
        query: _Like,
        key: _Like | None = None,
        value: _Like | None = None,
        *,
        mask: _Like | None = None,
        is_causal: bool = False,
    ) -> Tensor: ...

class Dropout(Module):
    def __init__(self, p: float = 0.5) -> None: ...

def linear(x: _Like, /, weight: _Like, bias: _Like | None = None) -> Tensor: ...
def embedding(x: _Like, /, weight: _Like, padding_idx: int | None = None) -> Tensor: ...
def dropout(x: _Like, /, p: float = 0.5, training: bool = True) -> Tensor: ...
def scaled_dot_product_attention(
    x: _Like,
    /,
    key: _Like,
    value: _Like,
    attn_mask: _Like | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor: ...
def conv1d(
    x: _Like,
    /,
    weight: _Like,
    bias: _Like | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    groups: int = 1,
) -> Tensor: ...
def conv2d(
    x: _Like,
    /,
    weight: _Like,
    bias: _Like | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    groups: int = 1,
) -> Tensor: ...
def conv3d(
    x: _Like,
    /,
    weight: _Like,
    bias: _Like | None = None,
    stride: _Ints = 1,
    padding: _Padding = 0,
    dilation: _Ints = 1,
    groups: int = 1,
) -> Tensor: ...
def conv_transpose1d(
    x: _Like,
    /,
    weight: _Like,
    bias: _Like | None = None,
    stride: _Ints = 1,
    padding: _Ints = 0,
    output_padding: _Ints = 0,
    groups: int = 1,
    dilation: _Ints = 1,
) -> Tensor: ...
def conv_transpose2d(
    x: _Like,
    /,
    weight: _Like,
    bias: _Like | None = None,
    stride: _Ints = 1,
    padding: _Ints = 0,
    output_padding: _Ints = 0,
    groups: int = 1,
    dilation: _Ints = 1,
) -> Tensor: ...
def conv_transpose3d(
    x: _Like,
    /,
    weight: _Like,
    bias: _Like | None = None,
    stride: _Ints = 1,
    padding: _Ints = 0,
    output_padding: _Ints = 0,
    groups: int = 1,
    dilation: _Ints = 1,
) -> Tensor: ...
def max_pool1d(
    x: _Like,
    /,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
) -> Tensor: ...
def max_pool2d(
    x: _Like,
    /,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
) -> Tensor: ...
def max_pool3d(
    x: _Like,
    /,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
) -> Tensor: ...
def avg_pool1d(
    x: _Like,
    /,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor: ...
def avg_pool2d(
    x: _Like,
    /,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor: ...
def avg_pool3d(
    x: _Like,
    /,
    kernel_size: _Ints,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor: ...
def adaptive_max_pool1d(x: _Like, /, output_size: _Ints) -> Tensor: ...
def adaptive_max_pool2d(x: _Like, /, output_size: _Ints) -> Tensor: ...
def adaptive_max_pool3d(x: _Like, /, output_size: _Ints) -> Tensor: ...
def adaptive_avg_pool1d(x: _Like, /, output_size: _Ints) -> Tensor: ...
def adaptive_avg_pool2d(x: _Like, /, output_size: _Ints) -> Tensor: ...
def adaptive_avg_pool3d(x: _Like, /, output_size: _Ints) -> Tensor: ...
def layer_norm(
    x: _Like,
    /,
    normalized_shape: _Ints,
    weight: _Like | None = None,
    bias: _Like | None = None,
    eps: float = 1e-5,
) -> Tensor: ...
def rms_norm(
    x: _Like, /, normalized_shape: _Ints, weight: _Like | None = None, eps: float | None = None
) -> Tensor: ...
def group_norm(
    x: _Like,
    /,
    num_groups: int,
    weight: _Like | None = None,
    bias: _Like | None = None,
    eps: float = 1e-5,
) -> Tensor: ...
def batch_norm(
    x: _Like,
    /,
    mean: _Like | None = None,
    var: _Like | None = None,
    weight: _Like | None = None,
    bias: _Like | None = None,
    *,
    eps: float = 1e-5,
) -> Tensor: ...
def elu(x: _Like, /, alpha: float = 1.0) -> Tensor: ...
def gelu(x: _Like, /, approximate: Literal["none", "tanh"] = "none") -> Tensor: ...
def leaky_relu(x: _Like, /, negative_slope: float = 0.01) -> Tensor: ...
def silu(x: _Like, /) -> Tensor: ...
def hardswish(x: _Like, /) -> Tensor: ...
def softplus(x: _Like, /) -> Tensor: ...
def logsigmoid(x: _Like, /) -> Tensor: ...
def hardsigmoid(x: _Like, /) -> Tensor: ...
def mish(x: _Like, /) -> Tensor: ...
def cross_entropy(
    x: _Like,
    /,
    target: _Like,
    weight: _Like | None = None,
    *,
    ignore_index: int = -100,
    reduction: _Reduction = "mean",
    label_smoothing: float = 0.0,
) -> Tensor: ...
def nll_loss(
    x: _Like,
    /,
    target: _Like,
    weight: _Like | None = None,
    *,
    ignore_index: int = -100,
    reduction: _Reduction = "mean",
    label_smoothing: float = 0.0,
) -> Tensor: ...
def mse_loss(x: _Like, /, target: _Like, *, reduction: _Reduction = "mean") -> Tensor: ...
def l1_loss(x: _Like, /, target: _Like, *, reduction: _Reduction = "mean") -> Tensor: ...
def huber_loss(
    x: _Like, /, target: _Like, *, reduction: _Reduction = "mean", delta: float = 1.0
) -> Tensor: ...
def binary_cross_entropy_with_logits(
    x: _Like,
    /,
    target: _Like,
    weight: _Like | None = None,
    *,
    reduction: _Reduction = "mean",
    pos_weight: _Like | None = None,
) -> Tensor: ...
