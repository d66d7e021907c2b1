"""Keras networks as SavedModels and as frozen graphs, beside TensorFlow."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.formats.sample import Format, Run, Sample
from benchmarks.workload import Arrays

FROZEN = "frozen.pb"


def with_detections(network: Any, x: Any) -> dict[str, Any]:
    """The boxes that a detector's raw outputs stand for, less those that overlap."""
    import numpy as np
    import tensorflow as tf

    encodings, scores = network(x)
    anchors = np.random.default_rng(0).uniform(0.1, 0.9, (encodings.shape[1], 2)).astype(np.float32)
    centers, halves = anchors + 0.02 * encodings[..., :2], 0.1 * tf.exp(0.2 * encodings[..., 2:])
    corners = tf.concat([centers - halves, centers + halves], -1)[:, :, None]
    return dict(tf.image.combined_non_max_suppression(corners, scores, 10, 20, 0.5, 0.5)._asdict())


def export(name: str, path: Path) -> Sequence[Arrays]:
    import keras
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    from benchmarks.formats.keras_networks import build, random_input

    model = build(name)

    def function(x: Any) -> Any:
        return with_detections(model, x) if name == "ssd" else model(x)

    inputs = [tf.TensorSpec(x.shape, x.dtype, "x") for x in model.inputs]
    if path.name == FROZEN:
        traced = tf.function(function).get_concrete_function(*inputs)
        frozen = convert_variables_to_constants_v2(traced)
        path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    else:
        archive = keras.export.ExportArchive()
        archive.track(model)
        archive.add_endpoint("serve", function, inputs)
        archive.write_out(str(path), verbose=False)
    return [{"x": random_input(model, n, n)} for n in (1, 2)]


def start(model: Path, threads: int) -> Run:
    """In a session, as TensorFlow Serving runs it: that costs less than a call of a signature."""
    os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "true"
    import tensorflow.compat.v1 as tf

    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1)
    session = tf.Session(graph=tf.Graph(), config=config)
    with session.graph.as_default():
        if model.is_dir():
            signature = tf.saved_model.load(session, ["serve"], str(model)).signature_def
            inputs, outputs = (
                {name: tensor.name for name, tensor in side.items()}
                for side in (
                    signature["serving_default"].inputs,
                    signature["serving_default"].outputs,
                )
            )
        else:
            tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
            nodes = session.graph.get_operations()
            inputs = {"x": "x:0"}
            outputs = {n.name: f"{n.name}:0" for n in nodes if n.name.startswith("Identity")}

    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    call = session._make_callable_from_options(
        CallableOptions(feed=inputs.values(), fetch=outputs.values())
    )
    return lambda feed: dict(zip(outputs, call(*(feed[name] for name in inputs)), strict=True))


def sample(name: str, **options: Any) -> Sample:
    return Sample(name, partial(export, name), **options)


SAMPLES = [
    sample("mobilenet_v2", network="mobilenet_v2"),
    sample("resnet18", network="resnet18", file=FROZEN),
    sample("encoder"),
    sample("lstm"),
    sample("audio"),
    sample("unet"),
    sample("mobilenet_v3", file=FROZEN),
    sample("ssd"),
    sample("gru", file=FROZEN),
    sample("efficientnet"),
    sample("convnext"),
    sample("resnet50_v2"),
    sample("densenet", file=FROZEN),
    sample("inception", file=FROZEN),
    sample("xception"),
]
FORMAT = Format("tensorflow", "TensorFlow", "saved_model", SAMPLES, start)
