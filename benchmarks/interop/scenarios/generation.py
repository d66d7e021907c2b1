"""DistilGPT-2 and Whisper-tiny, exported by optimum-onnx, generating greedily with a cache."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.interop.scenario import Job, Scenario, Stage
from benchmarks.interop.scenarios.speech import TEXTS, Piper

PROMPTS = [
    "The falcon",
    "In the morning the harbour was quiet, and the first boats",
    (
        "A runtime for neural networks reads a model from a file, plans how to compute it, and"
        " then runs that plan again and again. The hardest part of writing one is"
    ),
]
NEW_TOKENS = 24
SAMPLE_RATE = 16000

Arrays = dict[str, NDArray[Any]]


def export(model: str, task: str, folder: Path) -> None:
    from optimum.exporters.onnx import main_export

    main_export(model, folder, task=f"{task}-with-past", do_validation=False)


def empty_cache(session: Any) -> Arrays:
    return {
        each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
        for each in session.get_inputs()
        if each.name.startswith("past_key_values")
    }


def advance(session: Any, feed: Arrays, cache: Arrays) -> NDArray[Any]:
    """Gives the logits of the next token, and brings the cache up to date."""
    logits, *presents = session.run(None, feed)
    for output, present in zip(session.get_outputs()[1:], presents, strict=True):
        # After its first step, a merged decoder leaves the encoder's keys and values empty.
        if present.size > 0:
            cache[output.name.replace("present", "past_key_values")] = present
    return np.asarray(logits[0, -1])


def generate(
    prompt: list[int], end: int, step: Callable[[NDArray[Any], int], NDArray[Any]]
) -> dict[str, Any]:
    """`step` takes the new tokens and the count of earlier ones."""
    tokens, seen = list(prompt), 0
    logits: list[NDArray[Any]] = []
    while len(logits) < NEW_TOKENS and tokens[-1] != end:
        logits.append(step(np.array([tokens[seen:]], np.int64), seen))
        seen = len(tokens)
        tokens.append(int(logits[-1].argmax()))
    return {"tokens": tokens, "logits": logits}


@dataclass
class Gpt2(Scenario):
    name: str
    file: str

    @property
    def folder(self) -> Path:
        return super().folder.with_name("distilgpt2")

    def make_files(self, folder: Path) -> None:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
        from onnxruntime.transformers.optimizer import optimize_model

        export("distilbert/distilgpt2", "text-generation", folder)
        fused = optimize_model(str(folder / "model.onnx"), "gpt2", opt_level=0)
        quantizer = MatMulNBitsQuantizer(fused.model, block_size=32, is_symmetric=True)
        quantizer.process()
        quantizer.model.save_model_to_file(str(folder / "model_int4.onnx"))

    def inputs(self, folder: Path) -> Sequence[Any]:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        return [tokenizer.encode(prompt).ids for prompt in PROMPTS]

    def start(self, stage: Stage) -> Job:
        session = stage.runtime.InferenceSession(stage.folder / self.file)
        end = json.loads((stage.folder / "config.json").read_text())["eos_token_id"]

        def complete(prompt: list[int]) -> Any:
            cache = empty_cache(session)

            def step(tokens: NDArray[Any], seen: int) -> NDArray[Any]:
                total = seen + tokens.size
                feed = {
                    "input_ids": tokens,
                    "attention_mask": np.ones((1, total), np.int64),
                    "position_ids": np.arange(seen, total)[None],
                }
                return advance(session, feed | cache, cache)

            return generate(prompt, end, step)

        return complete


@dataclass
class Whisper(Scenario):
    name: str
    is_merged: bool  # whether one decoder, with an If, serves the first step and the later ones

    @property
    def folder(self) -> Path:
        return super().folder.with_name("whisper")

    def make_files(self, folder: Path) -> None:
        """What it hears is spoken by the Piper voice."""
        from piper import PiperVoice, SynthesisConfig
        from scipy.signal import resample_poly
        from transformers import WhisperFeatureExtractor

        export("openai/whisper-tiny", "automatic-speech-recognition", folder)
        Piper().make_files(folder)
        voice = PiperVoice.load(folder / "voice.onnx")
        config = SynthesisConfig(noise_scale=0, noise_w_scale=0)
        sounds = []
        for text in TEXTS[1:4]:
            sound = np.concatenate([c.audio_float_array for c in voice.synthesize(text, config)])
            sounds.append(resample_poly(sound, SAMPLE_RATE, voice.config.sample_rate))
        extractor = WhisperFeatureExtractor.from_pretrained(folder)
        np.save(folder / "speech.npy", extractor(sounds, sampling_rate=SAMPLE_RATE).input_features)

    def inputs(self, folder: Path) -> Sequence[Any]:
        """Each recording is prompted with the words of those before it."""
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        task = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
        recordings = []
        for i, features in enumerate(np.load(folder / "speech.npy")):
            context = f"<|startofprev|> {' '.join(TEXTS[1 : i + 1])}" if i > 0 else ""
            prompt = tokenizer.encode(context + task, add_special_tokens=False).ids
            recordings.append((features[None], prompt))
        return recordings

    def start(self, stage: Stage) -> Job:
        def load(name: str) -> Any:
            return stage.runtime.InferenceSession(stage.folder / f"{name}.onnx")

        encoder = load("encoder_model")
        first = load("decoder_model_merged" if self.is_merged else "decoder_model")
        later = first if self.is_merged else load("decoder_with_past_model")
        end = json.loads((stage.folder / "config.json").read_text())["eos_token_id"]

        def transcribe(recording: tuple[NDArray[Any], list[int]]) -> Any:
            features, prompt = recording
            (heard,) = encoder.run(None, {"input_features": features})
            cache = empty_cache(later)

            def step(tokens: NDArray[Any], seen: int) -> NDArray[Any]:
                decoder = later if seen > 0 else first
                known = cache | {
                    "input_ids": tokens,
                    "encoder_hidden_states": heard,
                    "use_cache_branch": np.array([seen > 0]),
                }
                feed = {each.name: known[each.name] for each in decoder.get_inputs()}
                return advance(decoder, feed, cache)

            return generate(prompt, end, step)

        return transcribe


SCENARIOS = [
    Gpt2("distilgpt2", "model.onnx"),
    Gpt2("distilgpt2_int4", "model_int4.onnx"),
    Whisper("whisper", is_merged=False),
    Whisper("whisper_merged", is_merged=True),
]
