"""A published sentence encoder, against ONNX Runtime. `make test-pretrained` runs these."""

import numpy as np
import onnxruntime
import pytest

import tercel

pytestmark = pytest.mark.pretrained

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "A falcon dives at its prey.",
    "The hawk swooped down on a rabbit.",
    "Interest rates rose again in March, and the markets fell for the third day in a row.",
    "Hello!",
    "Où est la bibliothèque ?",
    "Preheat the oven, then whisk three eggs with the sugar until the mixture is pale and thick.",
    "The train to Edinburgh leaves from platform 9 at 14:35.",
    "It rained all day, so we stayed indoors and read. " * 8,
]


@pytest.fixture(scope="module")
def download():
    from huggingface_hub import hf_hub_download  # noqa: PLC0415 (the quick tests do without it)

    return lambda name: hf_hub_download(REPOSITORY, name)


@pytest.fixture(scope="module")
def encode(download):
    from tokenizers import Tokenizer  # noqa: PLC0415

    tokenizer = Tokenizer.from_file(download("tokenizer.json"))
    tokenizer.enable_padding()  # to the longest of the batch

    def encode(sentences):
        rows = tokenizer.encode_batch(sentences)
        return {
            "input_ids": np.array([row.ids for row in rows]),
            "attention_mask": np.array([row.attention_mask for row in rows]),
            "token_type_ids": np.array([row.type_ids for row in rows]),
        }

    return encode


def embeddings(tokens, inputs):
    pooled = (tokens * inputs["attention_mask"][..., np.newaxis]).sum(axis=1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


@pytest.mark.parametrize("batch", [1, 3, 8])
def test_minilm_gives_onnx_runtimes_embeddings(download, encode, batch):
    path = download("onnx/model.onnx")
    session, peer = tercel.load(path).prepare(), onnxruntime.InferenceSession(path)
    for first in range(0, len(SENTENCES), batch):
        inputs = encode(SENTENCES[first : first + batch])
        tokens = session.run(inputs)["last_hidden_state"]
        (expected,) = peer.run(None, inputs)
        np.testing.assert_allclose(tokens, expected, atol=1e-4, strict=True)
        np.testing.assert_allclose(
            embeddings(tokens, inputs), embeddings(expected, inputs), atol=1e-5
        )
