"""The two models that are served, and the requests that they get, of one row each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from benchmarks.workload import Arrays

TOKENS = 16


@dataclass(frozen=True)
class Subject:
    title: str
    find: Callable[[], Path]
    make_inputs: Callable[[np.random.Generator], Arrays]


def picture(random: np.random.Generator) -> Arrays:
    """As in a drawing of a digit, a fifth of the pixels have ink."""
    shape = 1, 1, 28, 28
    levels = random.integers(256, size=shape) * (random.random(shape) < 0.2)
    return {"image": (levels / 255).astype(np.float32)}


def sentence(random: np.random.Generator) -> Arrays:
    tokens = random.integers(1000, 30000, (1, TOKENS))
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }


SUBJECTS = {
    "digits": Subject(
        "The demo's digit classifier",
        lambda: Path(__file__).parents[2] / "examples/digits/model.onnx",
        picture,
    ),
    "minilm": Subject(
        f"MiniLM-L6, {TOKENS} tokens",
        lambda: Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")),
        sentence,
    ),
}
