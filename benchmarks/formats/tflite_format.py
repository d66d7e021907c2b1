"""Keras networks through TensorFlow's converter, beside LiteRT."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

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


def export_detector(path: Path) -> Sequence[Arrays]:
    """An SSD that ends in the operator which the Object Detection API puts there."""
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools import flatbuffer_utils
    from flatbuffers import flexbuffers

    x = export("ssd", "f32", path)[1]["x"]
    model = flatbuffer_utils.read_model(str(path))
    (graph,), (signature,) = model.subgraphs, model.signatureDefs
    boxes, scores = sorted(graph.outputs, key=lambda i: graph.tensors[i].shape[-1])
    anchors = np.random.default_rng(0).uniform(0.1, 0.9, graph.tensors[boxes].shape[1:])
    first, names = len(graph.tensors), ["boxes", "classes", "scores", "count"]
    graph.tensors += [schema.TensorT(shape=[], name=name) for name in names]
    graph.tensors.append(schema.TensorT(shape=anchors.shape, buffer=len(model.buffers)))
    model.buffers.append(schema.BufferT(data=anchors.astype(np.float32).ravel().view(np.uint8)))
    graph.outputs = [*range(first, first + len(names))]
    signature.outputs = [*map(schema.TensorMapT, names, graph.outputs)]
    options = {"num_classes": 10, "max_detections": 10, "max_classes_per_detection": 1}
    limits = {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.6}
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    graph.operators.append(
        schema.OperatorT(
            opcodeIndex=len(model.operatorCodes),
            inputs=[boxes, scores, first + len(names)],
            outputs=graph.outputs,
            customOptions=[*flexbuffers.Dumps({**options, **limits, **scales})],
        )
    )
    custom = schema.BuiltinOperator.CUSTOM
    model.operatorCodes.append(
        schema.OperatorCodeT(custom, "TFLite_Detection_PostProcess", 1, custom)
    )
    flatbuffer_utils.write_model(model, str(path))
    return [{"x": x[:1]}, {"x": x[1:]}]


def start(model: Path, threads: int) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=threads)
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


# Rounding to bytes amplifies any difference: LiteRT's own two sets of kernels are this far apart.
ROUNDED = 8e-2

SAMPLES = [
    sample("mobilenet_v2", network="mobilenet_v2"),
    sample("resnet18", network="resnet18"),
    *map(sample, ["resnet50_v2", "mobilenet_v3", "densenet", "xception", "convnext", "unet"]),
    sample("inception", tolerance=3e-4),  # here too they are 1e-4 apart
    *map(sample, ["encoder", *RECURRENT, "audio"]),
    Sample("detector", export_detector),
    sample("efficientnet", "f16"),
    sample("encoder", "hybrid", tolerance=ROUNDED),
    sample("mobilenet_v2", "int8", tolerance=ROUNDED),
    sample("mobilenet_v3", "int8", tolerance=ROUNDED),
    sample("resnet18", "int8", tolerance=ROUNDED),
]
FORMAT = Format("tflite", "LiteRT with XNNPACK", "model.tflite", SAMPLES, start)
