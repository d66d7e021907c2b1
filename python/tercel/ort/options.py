"""Options of a session and of a run.

Those that only tune ONNX Runtime are kept and have no effect. One that would change a result or
write a file is honoured, or else refused when the session is made.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import tercel
from tercel.ort import errors
from tercel.ort.environment import settings
from tercel.ort.value import OrtValue


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtAllocatorType(IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


# Entries that ask for what Tercel does not do, each with the value that asks for nothing.
_REFUSED_ENTRIES = {
    "ep.context_enable": "0",
    "session.collect_node_memory_stats_to_file": "",
    "session.debug_layout_transformation": "0",
    "session.disable_cpu_ep_fallback": "0",
    "session.load_model_format": "ONNX",
    "session.model_external_initializers_file_folder_path": "",
}


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry {key!r}")
    return entries[key]


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    use_per_session_threads: bool = True
    # These two are refused.
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    # These have no effect. Tercel's results never differ from run to run.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False

    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _extents: dict[str, int] = field(default_factory=dict, init=False)
    _initializers: dict[str, OrtValue] = field(default_factory=dict, init=False)
    _providers: list[tuple[str, Mapping[str, str]]] = field(default_factory=list, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, extent: int) -> None:
        self._extents[name] = extent

    def add_free_dimension_override_by_denotation(self, denotation: str, extent: int) -> None:
        raise errors.NotImplemented("Tercel does not read denotations; fix the axis by its name")

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Replaces a weight, which the model must also list as an input."""
        self._initializers[name] = value

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        self._initializers.update(zip(names, values, strict=True))

    def add_external_initializers_from_files_in_memory(self, *args: Any) -> None:
        raise errors.NotImplemented("Tercel reads external data only from the model's folder")

    def register_custom_ops_library(self, path: str) -> None:
        raise errors.NotImplemented(f"Tercel cannot load ONNX Runtime's operators from {path}")

    def add_provider(self, name: str, options: Mapping[str, str]) -> None:
        self._providers.append((name, options))

    def has_providers(self) -> bool:
        return bool(self._providers)

    def _threads(self) -> int | None:
        count = (
            self.intra_op_num_threads if self.use_per_session_threads else settings.shared_threads
        )
        return count if count > 0 else None

    def _check(self) -> None:
        if self.enable_profiling:
            raise errors.NotImplemented(
                "enable_profiling: Tercel writes no trace; use `tercel bench --profile`"
            )
        if self.optimized_model_filepath:
            raise errors.NotImplemented(
                "optimized_model_filepath: Tercel's optimized plans have no form as an ONNX file"
            )
        for key, harmless in _REFUSED_ENTRIES.items():
            if (value := self._entries.get(key, "")) not in ("", harmless):
                raise errors.NotImplemented(f"Tercel lacks the session entry {key}={value}")


@dataclass(slots=True, eq=False)
class RunOptions:
    # These have no effect.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    _entries: dict[str, str] = field(default_factory=dict, init=False)
    _token: tercel.CancelToken = field(default_factory=tercel.CancelToken, init=False)

    @property
    def terminate(self) -> bool:
        """Setting it stops the runs that have these options, and any later ones."""
        return self._token.cancelled

    @terminate.setter
    def terminate(self, value: bool) -> None:
        if value:
            self._token.cancel()
        elif self._token.cancelled:
            self._token = tercel.CancelToken()

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: Any) -> None:
        raise errors.NotImplemented("Tercel lacks LoRA adapters; give their weights as inputs")
