from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import (
    Any,
    Literal,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    TypeVar,
    final,
    type_check_only,
)

import numpy as np
from numpy.typing import NDArray

from tercel._tensors import *  # noqa: F403
from tercel._tensors import Tensor as Tensor

__version__: str

_Source: TypeAlias = str | PathLike[str] | PathLike[bytes] | bytes | bytearray | memoryview
_Result = TypeVar("_Result")
_Tensor: TypeAlias = NDArray[Any] | np.generic | Tensor
_Value: TypeAlias = (
    _Tensor | Sequence[_Tensor] | Mapping[Any, Any] | Sequence[Mapping[Any, Any]] | None
)
_Inputs: TypeAlias = Mapping[str, _Tensor]

_ErrorCode: TypeAlias = Literal[
    "invalid_model",
    "unsupported",
    "bad_input",
    "no_device",
    "out_of_memory",
    "cancelled",
    "deadline",
]

class Error(RuntimeError):
    code: _ErrorCode

class Cancelled(Error): ...  # noqa: N818

@final
class CancelToken:
    def __init__(self) -> None: ...
    def cancel(self) -> None: ...
    @property
    def cancelled(self) -> bool: ...

@final
class DeviceInfo:
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...

@final
class BackendInfo:
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def devices(self) -> list[DeviceInfo]: ...

@final
class ValueInfo:
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[Any] | None: ...
    @property
    def shape(self) -> tuple[int | str | None, ...] | None: ...
    @property
    def kind(self) -> Literal["tensor", "sequence", "map", "sequence_of_maps"] | None: ...
    @property
    def may_be_absent(self) -> bool: ...
    @property
    def key_dtype(self) -> np.dtype[Any] | None: ...

@type_check_only
class ForkEntry(TypedDict):
    operation: str
    device: str
    operands_on: str
    cpu_seconds: float
    device_seconds: float
    winner: str

@type_check_only
class ModelMetadata(TypedDict):
    producer: str
    name: str
    domain: str
    description: str
    graph_description: str
    version: int
    properties: dict[str, str]

@type_check_only
class ModelSummary(TypedDict):
    format: str
    operators: dict[str, int]
    weight_count: int
    weight_bytes: int

@type_check_only
class SessionStats(TypedDict):
    device: str
    backend: str
    backend_reason: str
    threads: int
    plans_made: int
    iterations: int
    warmup_iter: int
    total_time: float
    warmup_time: float
    remain_time: float
    avg_time: float
    p50_time: float
    p90_time: float
    p99_time: float
    too_few_runs: bool

@type_check_only
class KernelReport(TypedDict):
    name: str
    device: str
    detail: str
    flops: int
    bytes: int
    reads_kernels: list[int]
    reads_inputs: list[int]
    writes_outputs: list[int]

@type_check_only
class BufferReport(TypedDict):
    offset: int
    bytes: int
    first_kernel: int
    last_kernel: int

@type_check_only
class PlanReport(TypedDict):
    kernels: list[KernelReport]
    buffers: list[BufferReport]
    arena_bytes: int
    constant_bytes: int

@final
class Model:
    @property
    def inputs(self) -> list[ValueInfo]: ...
    @property
    def optional_inputs(self) -> list[ValueInfo]: ...
    @property
    def outputs(self) -> list[ValueInfo]: ...
    @property
    def name(self) -> str: ...
    @property
    def encoding(self) -> str: ...
    @property
    def valid_backends(self) -> dict[str, list[str]]: ...
    @property
    def metadata(self) -> ModelMetadata: ...
    @property
    def weights(self) -> dict[str, Tensor]: ...
    def with_weights(self, weights: _Inputs) -> Model: ...
    def __call__(self, inputs: _Inputs, weights: _Inputs | None = None) -> dict[str, Tensor]: ...
    def __copy__(self) -> Model: ...
    def __deepcopy__(self, memo: object, /) -> Model: ...
    def summary(self) -> ModelSummary: ...
    def to_dot(self) -> str: ...
    def prepare(
        self,
        device: str | DeviceInfo = "cpu",
        threads: SupportsIndex | None = None,
        precision: str = "native",
        backend: str | None = None,
        *,
        batch: SupportsIndex | None = None,
        shapes: Mapping[str, Sequence[SupportsIndex]] | None = None,
        record_times: bool = False,
        disabled_rules: Sequence[str] = (),
        state: Mapping[str, str] | None = None,
        queues: SupportsIndex | None = None,
        fork: bool = False,
        check_backend: bool = True,
        backend_options: Mapping[str, str] | None = None,
    ) -> Session: ...

@final
class Binding:
    @property
    def inputs(self) -> dict[str, Any]: ...
    @property
    def outputs(self) -> dict[str, Any]: ...
    def set_input(self, name: str, value: _Tensor) -> None: ...
    def clear(self) -> None: ...
    def run(
        self, *, timeout: float | None = None, cancel: CancelToken | None = None
    ) -> dict[str, Any]: ...

@final
class Session:
    @property
    def model(self) -> Model: ...
    def run(
        self,
        inputs: Mapping[str, _Value],
        *,
        out: Mapping[str, NDArray[Any] | Tensor] | None = None,
        only: Sequence[str] | None = None,
        timeout: float | None = None,
        cancel: CancelToken | None = None,
    ) -> dict[str, Any]: ...
    def __copy__(self) -> Session: ...
    def __deepcopy__(self, memo: object, /) -> Session: ...
    def clone(self) -> Session: ...
    def state(self) -> dict[str, NDArray[Any]]: ...
    def reset_state(self) -> None: ...
    def bind(self, inputs: _Inputs | None = None) -> Binding: ...
    def stats(self) -> SessionStats: ...
    def print_stats(self) -> None: ...
    def report(self, inputs: _Inputs) -> PlanReport: ...
    def profile(self, inputs: _Inputs) -> list[float]: ...
    def to_dot(self, inputs: _Inputs) -> str: ...

@type_check_only
class Difference(TypedDict):
    node: str
    operator: str
    position: tuple[int, ...]
    expected: float
    actual: float
    rule: str | None
    kernel: str | None

@final
class CheckResult:
    @property
    def plan_runs(self) -> int: ...
    @property
    def largest_error(self) -> float: ...
    @property
    def difference(self) -> Difference | None: ...
    def __bool__(self) -> bool: ...

def check(
    model: Model,
    inputs: Mapping[str, _Value] | None = None,
    *,
    device: str | DeviceInfo = "cpu",
    threads: SupportsIndex | None = None,
    precision: str = "native",
    batch: SupportsIndex | None = None,
    shapes: Mapping[str, Sequence[SupportsIndex]] | None = None,
    disabled_rules: Sequence[str] = (),
) -> CheckResult: ...
def load(
    source: _Source | Sequence[_Source],
    *,
    encoding: str | None = None,
    signature: str | None = None,
    operators: Mapping[str, Callable[..., Tensor | Sequence[Tensor]]] | None = None,
    name: str | None = None,
    valid_backends: Mapping[str, Sequence[str]] | None = None,
) -> Model: ...
def backends() -> list[BackendInfo]: ...
def backend_failures() -> list[str]: ...
def add_backend(plugin: str | PathLike[str]) -> str: ...
def set_engine_library(backend: str, library: str | PathLike[str]) -> None: ...
def devices() -> list[DeviceInfo]: ...
def device_failures() -> list[str]: ...
def best_device() -> DeviceInfo: ...
def first_cuda_device() -> DeviceInfo | None: ...
def is_cuda_built_in() -> bool: ...
def share_weights(group: str | None) -> None: ...
def fork_table() -> list[ForkEntry]: ...
def clear_fork_table() -> None: ...
def save_fork_table(path: str | PathLike[str]) -> None: ...
def load_fork_table(path: str | PathLike[str]) -> None: ...

# For the package's own modules.

def _call_compiled(
    function: Callable[..., _Result], traces: dict[object, object], call: object, /
) -> _Result: ...
def _value_and_grad(
    function: Callable[[_Result], Tensor], sources: _Result, /
) -> tuple[Tensor, _Result]: ...
def _model_values(model: Model, /) -> dict[str, Any]: ...
def _model_from(values: dict[str, Any], /) -> Model: ...
def _session_values(session: Session, /) -> dict[str, Any]: ...
def _session_from(model: Model, values: dict[str, Any], /) -> Session: ...
def _obstacle_to_batching(model: Model, shapes: Sequence[Sequence[int]]) -> str | None: ...
def _set_modes(modes: dict[str, bool], /) -> None: ...
def _to_dot(tensors: object, /) -> str: ...
def _unique(x: Tensor, /) -> tuple[Tensor, Tensor, Tensor, Tensor]: ...
def _add_wasi_nn(
    linker: int,
    library: PathLike[str],
    models: Mapping[str, Model],
    device: str,
    backend: str | None,
    threads: int | None,
    allow_gpu: bool,
    max_graphs: int | None,
    max_contexts: int | None,
    max_bytes: int | None,
    log: Callable[[str], object],
) -> None: ...
