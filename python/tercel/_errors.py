"""Refusals that the package's Python code raises."""

from tercel import _native


def error(code: "_native._ErrorCode", message: str) -> _native.Error:
    made = _native.Error(message)
    made.code = code
    return made
