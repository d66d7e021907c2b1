"""Text encoders and decoders."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from transformers import (
    DistilBertConfig,
    DistilBertModel,
    DynamicCache,
    GPT2Config,
    GPT2Model,
    LlamaConfig,
    LlamaForCausalLM,
)

from benchmarks.models.export import Field, Recipe, to_f16


def tokens(batch: int, length: int) -> Tensor:
    return torch.randint(16000, (batch, length))


def distilbert(batch: int, length: int) -> Recipe:
    module = DistilBertModel(DistilBertConfig(attn_implementation="eager"))
    lengths = length - 5 * torch.arange(batch)
    mask = (torch.arange(length) < lengths[:, None]).long()
    inputs = {"tokens": tokens(batch, length), "mask": mask}
    open_axes = {name: {0: "batch", 1: "length"} for name in inputs}
    return Recipe(Field(module, "last_hidden_state"), inputs, open_axes=open_axes)


def causal_mask(length: Tensor, past: Tensor | int = 0) -> Tensor:
    """An additive mask. The one that the library would make cannot be traced."""
    positions = torch.arange(past + length)
    return torch.where(positions <= positions[past:, None], 0.0, -1e9)[None, None]


class Prefill(nn.Module):
    """A decoder's first result for each token of a prompt."""

    def __init__(self, decoder: nn.Module) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, prompt: Tensor) -> Tensor:
        mask = causal_mask(prompt.shape[1])
        return self.decoder(prompt, attention_mask=mask, use_cache=False)[0]


class Step(nn.Module):
    """A decoder's next token, with each layer's keys and values as inputs and outputs."""

    def __init__(self, decoder: nn.Module) -> None:
        super().__init__()
        self.decoder = decoder

    def cache_of(self, past: tuple[Tensor, ...]) -> DynamicCache:
        return DynamicCache(zip(past[::2], past[1::2], strict=True))

    def forward(self, token: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = self.cache_of(past)
        mask = causal_mask(token.shape[1], past[0].shape[2])
        logits = self.decoder(token, attention_mask=mask, past_key_values=cache).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def llama() -> LlamaForCausalLM:
    """39 million parameters: RMS norm, rotary positions, grouped queries and SwiGLU."""
    config = LlamaConfig(
        vocab_size=16000,
        hidden_size=512,
        intermediate_size=1408,
        num_hidden_layers=8,
        num_attention_heads=8,
        num_key_value_heads=2,
        attn_implementation="eager",
    )
    return LlamaForCausalLM(config)


def prefill(decoder: nn.Module, length: int) -> Recipe:
    inputs = {"tokens": tokens(1, length)}
    return Recipe(Prefill(decoder), inputs, open_axes={"tokens": {1: "length"}})


def llama_step(past: int) -> Recipe:
    decoder = llama()
    config = decoder.config
    parts = [f"{layer}.{part}" for layer in range(config.num_hidden_layers) for part in "kv"]
    shape = (1, config.num_key_value_heads, past, config.head_dim)
    cache = {f"past.{part}": torch.randn(shape) for part in parts}
    return Recipe(
        Step(decoder),
        {"token": tokens(1, 1), **cache},
        outputs=("logits", *(f"present.{part}" for part in parts)),
        open_axes={name: {2: "past"} for name in cache},
    )


RECIPES = {
    "distilbert_2x48": lambda: distilbert(2, 48),
    "distilbert_1x32_f16": lambda: replace(distilbert(1, 32), convert=to_f16),
    "gpt2_prefill_64": lambda: prefill(GPT2Model(GPT2Config(attn_implementation="eager")), 64),
    "llama_prefill_160": lambda: prefill(llama(), 160),
    "llama_step": lambda: llama_step(256),
}
