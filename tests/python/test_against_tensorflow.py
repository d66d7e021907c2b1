"""The cases of test_tensorflow.py on the installed TensorFlow, and trained models beside it."""

from pathlib import Path

import numpy as np
import pytest

import tercel

tf = pytest.importorskip("tensorflow")
cases = pytest.importorskip("tensorflow_cases")

MODELS = Path(__file__).parents[3] / "shared" / "models"
needs_models = pytest.mark.skipif(not MODELS.exists(), reason="../shared is absent")


@pytest.mark.parametrize("name", cases.MAKERS)
def test_results_are_tensorflows(name):
    cases.MAKERS[name]().check()


@needs_models
def test_keyword_spotting():
    path = MODELS / "keywords_saved_model"
    session = tercel.load(path).prepare()
    with tf.Graph().as_default(), tf.compat.v1.Session() as theirs:
        graph = tf.compat.v1.saved_model.load(theirs, ["serve"], str(path))
        signature = graph.signature_def["serving_default"]
        for batch in (1, 5):
            x = np.random.default_rng(batch).normal(0, 4, (batch, 49, 10, 1)).astype(np.float32)
            feed = {signature.inputs["input_1"].name: x}
            expected = theirs.run(signature.outputs["dense"].name, feed)
            np.testing.assert_allclose(session.run({"input_1": x})["dense"], expected, 1e-4, 1e-7)


@needs_models
def test_wake_word():
    path = MODELS / "wake_word_frozen.pb"
    session = tercel.load(path).prepare()
    with tf.Graph().as_default(), tf.compat.v1.Session() as theirs:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        for frames in (80, 81, 203):
            x = np.random.default_rng(frames).standard_normal((frames, 40), np.float32)
            expected = {"logits": theirs.run("logits:0", {"inputs:0": x})}
            results = session.run({"inputs": x})
            assert results.keys() == expected.keys()
            np.testing.assert_allclose(results["logits"], expected["logits"], 1e-4, 1e-4)
