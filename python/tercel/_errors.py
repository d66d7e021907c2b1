"""Refusals that the package's Python code raises."""

from typing import Literal

from tercel._native import Error


def error(
    code: Literal["invalid_model", "unsupported", "bad_input", "no_device", "out_of_memory"],
    message: str,
) -> Error:
    made = Error(message)
    made.code = code
    return made
