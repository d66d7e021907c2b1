# ruff: noqa: F401, F403
from tercel.ort.descriptions import ModelMetadata, NodeArg
from tercel.ort.environment import (
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_seed,
)
from tercel.ort.errors import *
from tercel.ort.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from tercel.ort.providers import get_all_providers, get_available_providers, get_device
