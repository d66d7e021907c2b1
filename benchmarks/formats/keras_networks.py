"""Keras networks with seeded weights, for the TensorFlow and TFLite exporters.

Each has one input, named "x", with an open batch axis.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

VOCABULARY = 2000


def image(side: int) -> Any:
    return keras.Input((side, side, 3), name="x")


def application(name: str, side: int, **options: Any) -> Any:
    """It ends in logits, since a softmax over random weights would hide errors."""
    make = getattr(keras.applications, name)
    return make(weights=None, input_tensor=image(side), classifier_activation=None, **options)


def normalized_convolution(x: Any, channels: int, size: int, stride: int = 1) -> Any:
    padded = layers.ZeroPadding2D(size // 2)(x) if size > 1 else x
    return layers.BatchNormalization()(
        layers.Conv2D(channels, size, stride, use_bias=False)(padded)
    )


def resnet18() -> Any:
    """Layer for layer, torchvision's."""
    x = image(224)
    y = layers.ReLU()(normalized_convolution(x, 64, 7, 2))
    y = layers.MaxPooling2D(3, 2, "same")(y)
    for channels in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = 1 if channels == y.shape[-1] else 2
        branch = layers.ReLU()(normalized_convolution(y, channels, 3, stride))
        shortcut = y if stride == 1 else normalized_convolution(y, channels, 1, stride)
        y = layers.ReLU()(normalized_convolution(branch, channels, 3) + shortcut)
    return keras.Model(x, layers.Dense(1000)(layers.GlobalAveragePooling2D()(y)))


def unet() -> Any:
    x = y = image(128)
    skips = []
    for channels in (16, 32, 64):
        skips.append(layers.SeparableConv2D(channels, 3, padding="same", activation="relu")(y))
        y = layers.MaxPooling2D()(skips[-1])
    y = layers.Conv2D(64, 3, padding="same", dilation_rate=2, activation="elu")(y)
    for skip, enlarge in zip(
        reversed(skips),
        [
            layers.Conv2DTranspose(32, 3, 2, "same"),
            layers.UpSampling2D(interpolation="bilinear"),
            layers.UpSampling2D(),
        ],
        strict=True,
    ):
        y = layers.Concatenate()([enlarge(y), skip])
        y = layers.LeakyReLU()(layers.Conv2D(skip.shape[-1], 3, padding="same")(y))
    return keras.Model(x, layers.Conv2D(4, 1, activation="softmax")(y))


def encoder() -> Any:
    """BERT-mini, in which the token 0 is padding."""
    x = keras.Input((128,), dtype="int32", name="x")
    mask = keras.ops.not_equal(x, 0)[:, None, :]
    positions = np.random.default_rng(0).normal(0, 0.05, (128, 256)).astype(np.float32)
    y = layers.LayerNormalization()(layers.Embedding(VOCABULARY, 256)(x) + positions)
    for _ in range(4):
        attended = layers.MultiHeadAttention(4, 64)(y, y, attention_mask=mask)
        y = layers.LayerNormalization()(y + attended)
        y = layers.LayerNormalization()(y + layers.Dense(256)(layers.Dense(1024, "gelu")(y)))
    return keras.Model(x, layers.Dense(256, "tanh")(y[:, 0]))


def recurrent(layer: Any) -> Any:
    x = keras.Input((50, 64), name="x")
    y = layers.Bidirectional(layer(128, return_sequences=True))(x)
    return keras.Model(x, layers.Dense(17)(layer(128)(y)))


def log_mel_spectrogram(samples: Any) -> Any:
    magnitudes = tf.abs(tf.signal.stft(samples, 400, 160, 512))
    mel = tf.signal.linear_to_mel_weight_matrix(64, 257, 16000, 125, 7500)
    return tf.math.log(tf.matmul(magnitudes, mel) + 1e-3)


def audio() -> Any:
    """A second of sound, through a spectrogram and dilated convolutions."""
    x = keras.Input((16000,), name="x")
    y = layers.Conv1D(128, 3, 2)(layers.Lambda(log_mel_spectrogram)(x))
    for dilation in (1, 2, 4, 8):
        z = layers.Conv1D(128, 3, padding="causal", dilation_rate=dilation)(y)
        y = y + layers.Activation("swish")(layers.BatchNormalization()(z))
    return keras.Model(x, layers.Dense(12)(layers.GlobalAveragePooling1D()(y)))


def ssd() -> Any:
    """Gives each anchor's box encoding and its scores for 10 classes, on three feature maps."""
    body = keras.applications.MobileNet(
        alpha=0.5, weights=None, include_top=False, input_tensor=image(192)
    )
    maps = [body.get_layer("conv_pw_11_relu").output, body.output]
    maps.append(layers.SeparableConv2D(256, 3, 2, "same", activation="relu6")(maps[-1]))

    def head(width: int, activation: str | None) -> Any:
        parts = [layers.Conv2D(3 * width, 1, activation=activation)(each) for each in maps]
        return layers.Concatenate(1)([layers.Reshape((-1, width))(part) for part in parts])

    return keras.Model(body.input, [head(4, None), head(10, "sigmoid")])


NETWORKS: dict[str, Callable[[], Any]] = {
    "mobilenet_v2": partial(application, "MobileNetV2", 224),
    "resnet18": resnet18,
    "resnet50_v2": partial(application, "ResNet50V2", 128),
    "mobilenet_v3": partial(application, "MobileNetV3Small", 224, include_preprocessing=False),
    "efficientnet": partial(application, "EfficientNetB0", 160),
    "densenet": partial(application, "DenseNet121", 128),
    "inception": partial(application, "InceptionV3", 139),
    "xception": partial(application, "Xception", 99),
    "convnext": partial(application, "ConvNeXtTiny", 128, include_preprocessing=False),
    "unet": unet,
    "encoder": encoder,
    "lstm": partial(recurrent, layers.LSTM),
    "gru": partial(recurrent, layers.GRU),
    "audio": audio,
    "ssd": ssd,
}


def random_input(model: Any, batch: int = 1, seed: int = 0) -> np.ndarray:
    (x,) = model.inputs
    random, shape = np.random.default_rng(seed), (batch, *x.shape[1:])
    if x.dtype == "int32":
        tokens = random.integers(1, VOCABULARY, shape, np.int32)
        tokens[:, -9:] = 0
        return tokens
    return random.standard_normal(shape, np.float32)


def build(name: str) -> Any:
    """The network, with the traits of trained weights that matter to speed and to rounding."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    model, random = NETWORKS[name](), np.random.default_rng(0)
    for weight in model.trainable_weights:
        if "layer_scale" in weight.path:  # starts so small that it would hide its block's errors
            weight.assign(random.uniform(0.1, 0.3, weight.shape))
        elif np.std(weight.numpy()) == 0:  # an exporter drops a bias of zeros
            weight.assign_add(random.normal(0, 0.04, weight.shape))

    batch_norms = [each for each in model.layers if isinstance(each, layers.BatchNormalization)]
    for layer in batch_norms:
        # A gain under one keeps a deep random network from amplifying its rounding errors.
        if layer.scale:
            layer.gamma.assign(random.uniform(0.4, 0.8, layer.gamma.shape))
        # Without a gain, a larger offset does the same.
        layer.beta.assign(random.uniform(0, 0.4 if layer.scale else 1.2, layer.beta.shape))
        layer.momentum = 0.0
    if batch_norms:
        model(random_input(model, batch=2, seed=1), training=True)
    for layer in batch_norms:
        variance = layer.moving_variance.numpy()
        layer.moving_variance.assign(np.maximum(variance, 0.1 * variance.mean()))
    return model
