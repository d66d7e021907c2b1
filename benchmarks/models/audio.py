"""Speech encoders."""

import torch
from torch import Tensor, nn
from transformers import Wav2Vec2Config, Wav2Vec2Model, WhisperConfig
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from benchmarks.models.export import Field, Recipe


def whisper_encoder() -> Recipe:
    """Whisper tiny's encoder, on ten seconds of sound."""
    config = WhisperConfig(max_source_positions=500, attn_implementation="eager")
    module = Field(WhisperEncoder(config), "last_hidden_state")
    return Recipe(module, {"spectrogram": torch.randn(1, 80, 1000)})


def wav2vec2() -> Recipe:
    """The base model's convolutions and the first two of its layers, on a second of sound."""
    config = Wav2Vec2Config(num_hidden_layers=2, attn_implementation="eager")
    module = Field(Wav2Vec2Model(config), "last_hidden_state")
    return Recipe(module, {"samples": torch.randn(1, 16000)})


class Transcriber(nn.Module):
    """Bidirectional GRUs under a head that scores letters."""

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        self.layers = nn.GRU(64, width, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(2 * width, 29)

    def forward(self, frames: Tensor) -> Tensor:
        return self.head(self.layers(frames)[0])


RECIPES = {
    "whisper_encoder": whisper_encoder,
    "wav2vec2": wav2vec2,
    "gru_b4": lambda: Recipe(Transcriber(), {"frames": torch.randn(4, 150, 64)}),
}
