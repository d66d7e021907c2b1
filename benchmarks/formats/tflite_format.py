"""Keras networks through TensorFlow's converter, beside LiteRT."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.formats.sample import Format, Run, Sample
from benchmarks.workload import Arrays

# The converter lowers their loops only for a fixed batch.
RECURRENT = ("lstm", "gru")


def export(network: str, precision: str, path: Path) -> Sequence[Arrays]:
    import keras
    import tensorflow as tf

    from benchmarks.formats.keras_networks import build, random_input

    model = build(network)
    if network in RECURRENT:
        x = keras.Input(model.input.shape[1:], batch_size=1, name="x")
        model = keras.Model(x, model(x))
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if precision != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "f16":
        converter.target_spec.supported_types = [tf.float16]
    if precision == "int8":
        converter.representative_dataset = lambda: ([random_input(model, 1, i)] for i in range(3))
    path.write_bytes(converter.convert())
    return [{"x": random_input(model, n, n)} for n in (1, 1 if network in RECURRENT else 2)]


def start(model: Path, threads: int, resolver: str = "AUTO") -> Run:
    """By default with XNNPACK."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        str(model), num_threads=threads, experimental_op_resolver_type=OpResolverType[resolver]
    )
    # A signature's runner would look at every tensor's details on each call.
    runner = interpreter.get_signature_runner()
    inputs, outputs = runner.get_input_details(), runner.get_output_details()
    del runner
    shapes: dict[str, Any] = {}

    def run(feed: Arrays) -> Arrays:
        for name, x in feed.items():
            if shapes.get(name) != x.shape:
                shapes[name] = x.shape
                interpreter.resize_tensor_input(inputs[name]["index"], x.shape, strict=True)
                interpreter.allocate_tensors()
            interpreter.set_tensor(inputs[name]["index"], x)
        interpreter.invoke()
        return {name: interpreter.get_tensor(each["index"]) for name, each in outputs.items()}

    return run


def sample(network: str, precision: str = "f32", /, **options: Any) -> Sample:
    name = network if precision == "f32" else f"{network}_{precision}"
    return Sample(name, partial(export, network, precision), **options)


SAMPLES = [
    sample("mobilenet_v2", network="mobilenet_v2"),
    sample("resnet18", network="resnet18"),
    sample("encoder"),
    sample("lstm"),
    sample("mobilenet_v2", "int8", tolerance=5e-2),
    sample("audio"),
    sample("unet"),
    sample("mobilenet_v3"),
    sample("ssd"),
    sample("gru"),
    sample("encoder", "hybrid", tolerance=5e-2),
    sample("resnet18", "int8", tolerance=5e-2),
    sample("efficientnet", "f16"),
    sample("convnext"),
    sample("resnet50_v2"),
    sample("densenet"),
    sample("inception"),
    sample("xception"),
]
FORMAT = Format(
    "tflite",
    "LiteRT",
    "model.tflite",
    SAMPLES,
    start,
    partial(start, resolver="BUILTIN_WITHOUT_DEFAULT_DELEGATES"),
)
