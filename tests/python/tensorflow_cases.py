"""Writes small models with TensorFlow, and runs them on it. As a script, it records them."""

import tempfile
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow_operator_cases import CASES as OPERATORS
from tensorflow_operator_cases import floats, ints
from tensorflow_recording import Case, record

v1 = tf.compat.v1


def as_array(x):
    array = np.asarray(x)
    return np.vectorize(bytes.decode, [object])(array) if array.dtype.kind in "OS" else array


def graph_case(function, *argument_sets, in_frames=False, is_open=False):
    """A bare GraphDef. `in_frames` asks for TensorFlow 1's control flow."""
    (v1.disable_control_flow_v2 if in_frames else v1.enable_control_flow_v2)()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        inputs = [
            v1.placeholder(x.dtype, [None] * x.ndim if is_open else x.shape, f"x{i}")
            for i, x in enumerate(argument_sets[0])
        ]
        outputs = {y.name.removesuffix(":0"): y for y in tf.nest.flatten(function(*inputs))}
        needed = v1.graph_util.extract_sub_graph(
            graph.as_graph_def(), [y.op.name for y in outputs.values()]
        )
        runs = []
        for arguments in argument_sets:
            results = session.run(outputs, dict(zip(inputs, arguments, strict=True)))
            feed = {f"x{i}": np.asarray(x) for i, x in enumerate(arguments)}
            runs.append((feed, {name: as_array(y) for name, y in results.items()}))
    v1.enable_control_flow_v2()
    return Case({"frozen.pb": needed.SerializeToString()}, runs, ",".join(outputs))


def saved_case(save, *feeds, signature=""):
    with tempfile.TemporaryDirectory() as folder:
        save(folder)
        loaded = tf.saved_model.load(folder)
        function = loaded.signatures[signature or "serving_default"]
        results = [function(**{k: tf.constant(x) for k, x in feed.items()}) for feed in feeds]
        paths = [Path(folder, "saved_model.pb"), *sorted(Path(folder, "variables").iterdir())]
        files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    outputs = [{name: as_array(y) for name, y in each.items()} for each in results]
    return Case(files, list(zip(feeds, outputs, strict=True)), signature)


# Control flow, each in both of TensorFlow's forms


def nested_branches(x, n):
    def inner():
        return tf.cond(n > 1, lambda: (x * 2, tf.constant(1)), lambda: (x[:1], n))

    first, second = tf.cond(n > 0, inner, lambda: (tf.constant([7.0]), -n))
    return tf.cond(second > 0, lambda: first + 1, lambda: first), second


def nested_loops(x, n):
    def round_of_outer(i, y):
        y = tf.while_loop(lambda j, _: j < i, lambda j, z: (j + 1, z * 0.5 + x), (0, y))[1]
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: y - 1, lambda: -y)

    return tf.while_loop(lambda i, _: i < n, round_of_outer, (0, x))


def loop_in_branch(x, n):
    def grown():
        shape = [tf.TensorShape([None])]
        return tf.while_loop(
            lambda y: tf.size(y) < 3 * n, lambda y: [tf.concat([y, x], 0)], [x], shape
        )[0]

    return tf.cond(n > 0, grown, lambda: x)


def mapped(x, n):
    return tf.map_fn(lambda y: y * tf.cast(n, y.dtype), x), tf.scan(
        lambda a, y: a * 0.5 + y, x, reverse=True
    )


def arrays(x, n):
    def write(i, array):
        return i + 1, array.write(i, x * tf.cast(i, x.dtype))

    empty = tf.TensorArray(x.dtype, 0, dynamic_size=True, clear_after_read=False)
    array = tf.while_loop(lambda i, _: i <= n, write, (0, empty))[1]
    return array.concat(), array.size(), array.read(n)


def with_gradients(x, n):
    """Asking for them makes the branches and the loop keep their intermediate values."""
    y = tf.cond(n > 1, lambda: tf.sin(x * x), lambda: x + 1)
    y = tf.while_loop(lambda i, _: i < n, lambda i, z: (i + 1, tf.cos(z) * x), (0, y))[1]
    tf.gradients(y, x)
    return y


def cases(x, n):
    return tf.switch_case(n - 1, [lambda: x + 1, lambda: x * 3, lambda: -x])


def dynamic_rnn(cell, state_count, x):
    """As TensorFlow 1's, whose cells have one matrix for the input and the state."""
    rows = tf.TensorArray(x.dtype, tf.shape(x)[0]).unstack(x)

    def step(t, outputs, states):
        states = cell(rows.read(t), *states)
        return t + 1, outputs.write(t, states[0]), states

    states = (tf.zeros([tf.shape(x)[1], 2]),) * state_count
    start = 0, tf.TensorArray(x.dtype, tf.shape(x)[0]), states
    _, outputs, states = tf.while_loop(lambda t, *_: t < tf.shape(x)[0], step, start)
    return outputs.stack(), states


WEIGHTS, BIAS = floats(5, 8), floats(8)


def lstm_cell(x, h, c, peeps=False):
    i, j, f, o = tf.split(tf.nn.bias_add(tf.concat([x, h], 1) @ WEIGHTS, BIAS), 4, 1)
    c = c * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(j)
    return tf.tanh(c) * tf.sigmoid(o + c if peeps else o), c


def gru_cell(x, h, resets=True):
    r, u = tf.split(tf.sigmoid(tf.concat([x, h], 1) @ WEIGHTS[:, :4] + BIAS[:4]), 2, 1)
    c = tf.tanh(tf.concat([x, r * h if resets else r + h], 1) @ WEIGHTS[:, 4:6] + BIAS[4:6])
    return (u * h + (1 - u) * c,)


CELLS = {
    "lstm": (lstm_cell, 2),
    "gru": (gru_cell, 1),
    "like lstm": (partial(lstm_cell, peeps=True), 2),
    "like gru": (partial(gru_cell, resets=False), 1),
}


# SavedModels


def keras_case(make_layers, feeds, frozen=False):
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    x = keras.Input((None, *feeds[0].shape[2:]), dtype=feeds[0].dtype.name, name="x")
    model = keras.Sequential([x, *make_layers()])
    for weight in model.trainable_weights:
        weight.assign(floats(*weight.shape) / 2)
    if not frozen:
        return saved_case(partial(model.export, verbose=False), *({"x": x} for x in feeds))
    traced = tf.function(model).get_concrete_function(tf.TensorSpec(x.shape, x.dtype, "x"))
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    runs = [({"x": x}, {"Identity": model(x).numpy()}) for x in feeds]
    return Case({"frozen.pb": graph.SerializeToString()}, runs)


class SelfAttention(layers.Layer):
    def __init__(self):
        super().__init__()
        self.attend = layers.MultiHeadAttention(2, 2)

    def build(self, shape):
        self.attend.build(shape, shape)

    def call(self, x):
        return self.attend(x, x, use_causal_mask=True)


class Module(tf.Module):
    def __init__(self):
        self.table = tf.Variable(floats(4, 2), name="table")
        self.calls = tf.Variable(0, name="calls")
        self.names = tf.Variable(["zero", "one", "", "three"], name="names")
        words = tf.lookup.KeyValueTensorInitializer(["a", "bb"], ints(2, 1))
        self.words = tf.lookup.StaticHashTable(words, 3)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def rows(self, ids):
        picked = {f"y{i}": tf.gather(self.table, ids) * i for i in (2, 10)}
        return {
            "first": self.table.gather_nd([[0, 1]]),
            "shape": tf.raw_ops.VariableShape(input=self.table.handle),
            **picked,
        }

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def look_up(self, words):
        return {
            "names": tf.gather(self.names.read_value(), self.words.lookup(words)),
            "size": self.words.size(),
        }

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def count(self, ids):
        counted = ids + self.calls
        self.calls.assign_add(1)
        return {"ids": counted}

    def save(self, folder):
        signatures = {"rows": self.rows, "look_up": self.look_up, "count": self.count}
        tf.saved_model.save(self, folder, signatures)


def save_with_session(folder):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2])
        weights = v1.Variable(floats(2, 3), use_resource=False)
        bias = v1.Variable(floats(3), use_resource=True)
        y = x @ weights + bias * v1.placeholder_with_default(0.5, [])
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, f"{folder}/model", {"x": x}, {"y": y})
    for path in Path(folder, "model").iterdir():
        path.rename(Path(folder, path.name))


def makers():
    for name, (function, arguments) in OPERATORS.items():
        yield name, partial(graph_case, function, arguments)
    counted = [(floats(2), np.int32(n)) for n in (3, 0, 1, 2)]
    sequences = [(floats(4, 2, 3),), (floats(1, 1, 3),)]
    for form, settings in [("functions", {}), ("frames", {"in_frames": True})]:
        for function in (
            nested_branches,
            nested_loops,
            loop_in_branch,
            mapped,
            arrays,
            cases,
            with_gradients,
        ):
            yield f"{form}/{function.__name__}", partial(graph_case, function, *counted, **settings)
        for name, cell in CELLS.items():
            yield (
                f"{form}/{name}",
                partial(
                    graph_case, partial(dynamic_rnn, *cell), *sequences, is_open=True, **settings
                ),
            )

    sequences, tokens = [floats(2, 4, 3), floats(1, 2, 3)], [ints([1, 0, 2, 0], [3, 3, 1, 2])]
    for name, make_layers, feeds, frozen in [
        ("attention", lambda: [SelfAttention()], sequences, True),
        (
            "lstm",
            lambda: [layers.Bidirectional(layers.LSTM(2, return_sequences=True))],
            sequences,
            False,
        ),
        (
            "gru",
            lambda: [layers.GRU(2, return_sequences=True), layers.GRU(3, reset_after=False)],
            sequences,
            True,
        ),
        ("dropout", lambda: [layers.LSTM(2, dropout=0.5, recurrent_dropout=0.5)], sequences, False),
        ("masked", lambda: [layers.Embedding(4, 2, mask_zero=True), layers.LSTM(2)], tokens, False),
        (
            "convolutions",
            lambda: [
                layers.Conv1D(4, 2, padding="causal", dilation_rate=2),
                layers.BatchNormalization(),
                layers.ReLU(),
                layers.Conv1D(4, 1, activation="gelu"),
                layers.LayerNormalization(),
            ],
            sequences,
            False,
        ),
    ]:
        yield f"keras/{name}", partial(keras_case, make_layers, feeds, frozen)
    yield "module/rows", lambda: saved_case(Module().save, {"ids": ints(3, 0)}, signature="rows")
    words = {"words": np.array(["bb", "c", "a"], object)}
    yield "module/look_up", lambda: saved_case(Module().save, words, signature="look_up")
    yield "session", partial(saved_case, save_with_session, {"x": floats(2, 2)})


MAKERS = dict(makers())

if __name__ == "__main__":
    record({name: make() for name, make in MAKERS.items()})
