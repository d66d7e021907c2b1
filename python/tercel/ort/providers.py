"""Execution providers. Tercel answers as a build of ONNX Runtime that has only the CPU's."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

CPU = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    """Warns of each provider that the CPU stands in for. The CPU's options only tune an arena."""
    if providers is None:
        return
    if options is not None and len(options) != len(providers):
        raise ValueError("'providers' and 'provider_options' must have the same length")
    for provider in providers:
        match provider:
            case str(name) | (str(name), Mapping()):
                if name != CPU:
                    warnings.warn(
                        f"Specified provider '{name}' is not in available provider names; "
                        f"the model runs on '{CPU}'",
                        stacklevel=3,
                    )
            case _:
                raise ValueError(f"a provider is a name or (name, options), not {provider!r}")


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"there is no memory on the device '{device_type}'; use 'cpu'")
