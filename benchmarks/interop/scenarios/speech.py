"""A Piper voice, through piper-tts. The length of its sound depends on what it computes."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.interop.scenario import Job, Scenario, Stage

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TEXTS = [
    "Hello.",
    "The train to Edinburgh leaves from platform nine.",
    "Is it raining? Then we stay indoors and read.",
    "A falcon folds its wings, and dives at its prey faster than any other animal can move.",
    "Turn left in two hundred metres.",
]


class Piper(Scenario):
    name = "piper"
    # The voice magnifies rounding: ONNX Runtime's own sound moves by 5e-4 with its optimizer off.
    tolerance = 2e-3

    def make_files(self, folder: Path) -> None:
        from huggingface_hub import hf_hub_download

        for ending in ("", ".json"):
            cached = hf_hub_download("rhasspy/piper-voices", VOICE + ending)
            shutil.copy(cached, folder / f"voice.onnx{ending}")

    def inputs(self, folder: Path) -> Sequence[Any]:
        return TEXTS

    def start(self, stage: Stage) -> Job:
        from piper import PiperVoice, SynthesisConfig

        voice = PiperVoice.load(stage.folder / "voice.onnx")
        voice.phonemize("")  # starts eSpeak
        # With its noise, as users have it, each sentence comes out at a new length every time.
        config = SynthesisConfig(noise_scale=0, noise_w_scale=0) if stage.is_compared else None
        return lambda text: [chunk.audio_float_array for chunk in voice.synthesize(text, config)]


SCENARIOS = [Piper()]
