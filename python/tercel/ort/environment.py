"""Settings of the whole process."""

from dataclasses import dataclass
from typing import Any

import tercel

# Programs compare `__version__` with ONNX Runtime's releases, so it is that of the one we follow.
INTERFACE_VERSION = "1.26.0"


@dataclass
class Settings:
    shared_threads: int = 0
    has_seed: bool = False


settings = Settings()


def get_version_string() -> str:
    return INTERFACE_VERSION


def get_build_info() -> str:
    return f"Tercel {tercel.__version__}, with the interface of ONNX Runtime {INTERFACE_VERSION}"


def has_collective_ops() -> bool:
    return False


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """For the sessions whose options have `use_per_session_threads` off."""
    settings.shared_threads = intra_op_num_threads


def set_seed(seed: int) -> None:
    """Tercel takes seeds only from the model, so later sessions that draw numbers are refused."""
    settings.has_seed = True


def set_default_logger_severity(severity: int) -> None:
    """Tercel logs nothing, at any level."""
    if not 0 <= severity <= 4:
        raise RuntimeError(f"a severity is from 0 (verbose) to 4 (fatal), not {severity}")


def set_default_logger_verbosity(verbosity: int) -> None:
    """Tercel logs nothing, at any level."""


def enable_telemetry_events() -> None:
    """Tercel has no telemetry."""


def disable_telemetry_events() -> None:
    """Tercel has no telemetry."""


def preload_dlls(*args: Any, **kwargs: Any) -> None:
    """The CPU needs none."""
