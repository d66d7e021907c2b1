"""Execution providers: the CPU's, and CUDA's where a CUDA device starts."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import tercel

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]
Chosen = dict[str, dict[str, str]]


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if tercel.first_cuda_device() else [CPU]


def get_all_providers() -> list[str]:
    return [CUDA, CPU] if tercel.is_cuda_built_in() else [CPU]


def get_device() -> str:
    return "GPU" if tercel.first_cuda_device() else "CPU"


def choose_providers(providers: Providers | None, options: ProviderOptions | None) -> Chosen:
    """The providers that a session gets, with their options. It warns of each that is lacking."""
    if providers is None:
        return {CPU: {}}
    if isinstance(providers, str):
        providers = [providers]
    if options is not None and len(options) != len(providers):
        raise ValueError("'providers' and 'provider_options' must have the same length")
    chosen: Chosen = {}
    for place, provider in enumerate(providers):
        match provider:
            case str(name):
                own = options[place] if options else {}
            case (str(name), Mapping() as own):
                pass
            case _:
                raise ValueError(f"a provider is a name or (name, options), not {provider!r}")
        if name == CPU:
            chosen[CPU] = {}  # its options only tune an arena
        elif name not in get_available_providers():
            warnings.warn(
                f"Specified provider '{name}' is not in available provider names; it is left out",
                stacklevel=3,
            )
        elif not chosen:
            given = {"device_id": 0, "use_tf32": 0, **own}
            chosen[CUDA] = {key: str(int(given[key])) for key in ("device_id", "use_tf32")}
    return chosen | {CPU: {}}


def device_and_precision(chosen: Chosen) -> tuple[str, str]:
    if (cuda := chosen.get(CUDA)) is None:
        return "cpu", "native"
    return f"cuda:{cuda['device_id']}", "native" if cuda["use_tf32"] == "0" else "tf32"


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"values cannot be bound to the memory of '{device_type}'; use 'cpu'")
