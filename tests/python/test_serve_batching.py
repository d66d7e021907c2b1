"""Requests share a run only where each gets what it would get alone."""

import numpy as np
import onnxruntime
import pytest
from serving import Server, read_answer, write_model
from small_models import model_from

import tercel

LONG = 1_000_000  # in milliseconds, so that a batch runs when it is full

WEIGHTS = f"""
    float[4, 4] w = {{{", ".join(map(str, np.linspace(-1, 2, 16) ** 3))}}},
    float[2, 1, 3] filters = {{1, 2, 3, -1, 0, 1}},
    float[1, 4, 1] lstm_w = {{0.1, 0.2, 0.3, 0.4}},
    int64[1] first = {{0}}, int64[1] second = {{1}}, int64[1] last = {{-1}}, int64[1] end = {{-99}},
    int64[2] pairs = {{-1, 2}}, int64[2] by_row = {{-1, 4}}, int64[2] by_column = {{4, -1}},
    int64[3] heads = {{-1, 2, 2}}, int64[4] shift = {{1, 0, -1, 0}},
    int64 zero = {{0}}, int64 one = {{1}}
"""

# Each is from x [n, 4] to y.
APART = {
    "dense": "a = MatMul(x, w) y = Softmax<axis = 1>(a)",
    "transposed": "a = Transpose(x) b = MatMul(w, a) c = Softmax<axis = 0>(b) y = Transpose(c)",
    "folded": "a = Reshape(x, pairs) b = Softmax<axis = 1>(a) y = Reshape(b, by_row)",
    "attention": """a = Reshape(x, heads) t = Transpose<perm = [0, 2, 1]>(a) s = MatMul(a, t)
        p = Softmax(s) y = MatMul(p, a)""",
    "convolution": "a = Unsqueeze(x, second) b = Conv(a, filters) y = GlobalMaxPool(b)",
    "expanded": """s = Shape(x) c = ConstantOfShape<value = float[1] {2}>(s)
        y = Concat<axis = 1>(x, c)""",
    "recurrent": """t = Transpose(x) a = Unsqueeze(t, last)
        all, h = LSTM<hidden_size = 1>(a, lstm_w, lstm_w) y = Squeeze(h, first)""",
    "best": "i = ArgMax<axis = 1>(x) y = Cast<to = 1>(i)",
    "trees": """y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = [0, 0, 0],
        nodes_nodeids = [0, 1, 2], nodes_featureids = [1, 0, 0], nodes_values = [0.0, 0.0, 0.0],
        nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_truenodeids = [1, 0, 0],
        nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0], target_nodeids = [1, 2],
        target_ids = [0, 0], target_weights = [3.0, 5.0]>(x)""",
    "support": """label, p = ai.onnx.ml.SVMClassifier<classlabels_ints = [3, 5],
        kernel_type = "RBF", kernel_params = [0.2, 0.0, 3.0], vectors_per_class = [1, 1],
        support_vectors = [1.0, 0.0, 1.0, 0.0, -1.0, 0.0, 0.0, 1.0], coefficients = [1.0, -1.0],
        rho = [0.0], prob_a = [-2.0], prob_b = [0.1]>(x)
        f = Cast<to = 1>(label) u = Unsqueeze(f, last) y = Concat<axis = 1>(p, u)""",
}
ROW_COUNT = "s = Shape<end = 1>(x) n = Squeeze(s)"
MIXING = {
    "softmax": ("y = Softmax<axis = 0>(x)", "its softmax may carry values"),
    "centred": ("m = ReduceMean(x, first) y = Sub(x, m)", "may carry values"),
    "running": ("y = CumSum(x, zero)", "may carry values"),
    "reversed": ("y = Slice(x, last, end, first, last)", "may carry values"),
    "shifted": ("y = Pad(x, shift)", "may carry values"),
    "gram": ("t = Transpose(x) g = MatMul(x, t) y = MatMul(g, x)", "the number of rows"),
    "scrambled": ("a = Reshape(x, by_column) y = Transpose(a)", "out of their order"),
    "quantized": ("q, s, z = DynamicQuantizeLinear(x) y = DequantizeLinear(q, s, z)", "may carry"),
    "total": ("y = ReduceSum(x, first)", 'output "y" has no row for each row'),
    "counted": (f"{ROW_COUNT} f = Cast<to = 1>(n) y = Div(x, f)", "the number of rows"),
    "numbered": (
        f"""{ROW_COUNT} r = Range(zero, n, one) u = Unsqueeze(r, last) f = Cast<to = 1>(u)
        y = Add(x, f)""",
        "the number of rows",
    ),
    "found": ("p = NonZero(x) t = Transpose(p) y = Cast<to = 1>(t)", "values steer"),
}
# With two rows it is harmless, and so it passes the first look.
LATE = f"""{ROW_COUNT} two = Add(one, one) many = Greater(n, two)
    y = If(many) <then_branch = a () => (float[] p) {{ p = Softmax<axis = 0>(x) }},
                  else_branch = b () => (float[] q) {{ q = Relu(x) }}>"""


def graph(body):
    return f"g (float[n, 4] x) => (float[] y) <{WEIGHTS}> {{ {body} }}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, body in {**APART, **{k: v[0] for k, v in MIXING.items()}, "late": LATE}.items():
        write_model(folder / f"{name}.onnx", graph(body))
    write_model(folder / "ragged.onnx", "g (float[n, m] x) => (float[n, m] y) { y = Softmax(x) }")
    write_model(folder / "fixed.onnx", "g (float[1, 4] x) => (float[1, 4] y) { y = Relu(x) }")
    write_model(
        folder / "table.onnx",
        "g (int64[n] x) => (float[n] y) <float[3] t = {10, 11, 12}> { y = Gather(t, x) }",
    )
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder, "--max-batch", 6, "--max-wait", LONG) as running:
        yield running


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def check_answers(folder, model, inputs, connections):
    alone = onnxruntime.InferenceSession(folder / f"{model}.onnx")
    for x, connection in zip(inputs, connections, strict=True):
        status, answer = read_answer(connection)
        assert status == 200, answer
        (y,) = answer["outputs"]
        actual = np.array(y["data"], np.float32).reshape(y["shape"])
        np.testing.assert_allclose(actual, alone.run(None, {"x": x})[0], atol=1e-5, strict=True)


def runs_for(server, folder, model, inputs):
    """Sends them all at once, checks each answer, and gives the number of runs."""
    before = server.metric("tercel_run_seconds_count", model=model)
    check_answers(folder, model, inputs, [server.submit(model, x=x) for x in inputs])
    return server.metric("tercel_run_seconds_count", model=model) - before


@pytest.mark.parametrize("model", APART)
def test_rows_that_stay_apart_share_a_run(server, folder, model):
    assert f'"{model}" is not batched' not in server.log()
    assert runs_for(server, folder, model, [floats(rows, 4) for rows in (1, 3, 2)]) == 1


@pytest.mark.parametrize("operator", ["Cast<to = 9>", 'RegexFullMatch<pattern = "a.">'])
def test_rows_of_strings_stay_apart(operator):
    model = model_from(f"g (string[n, 2] x) => (bool[n, 2] y) {{ y = {operator}(x) }}")
    assert tercel._native._obstacle_to_batching(tercel.load(model), [(3, 2)]) is None


@pytest.mark.parametrize("model", MIXING)
def test_rows_that_mix_run_alone(server, folder, model):
    (warning,) = (line for line in server.log().splitlines() if f'"{model}" is not batched' in line)
    assert MIXING[model][1] in warning
    assert runs_for(server, folder, model, [floats(rows, 4) for rows in (1, 3, 2)]) == 3


def test_each_size_of_batch_needs_its_own_proof(server, folder):
    assert runs_for(server, folder, "late", [floats(2, 4) + i for i in range(3)]) == 3
    assert '"late" is not batched for the shape [6, 4]' in server.log()


def test_a_bad_request_fails_alone(server):
    good, bad, other = (server.submit("table", x=x) for x in ([0, 1], [1, 77], [2, 2]))
    assert read_answer(good)[1]["outputs"][0]["data"] == [10, 11]
    assert read_answer(other)[1]["outputs"][0]["data"] == [12, 12]
    status, answer = read_answer(bad)
    assert status == 400
    assert "77" in answer["error"]


def test_only_like_shapes_are_joined(server, folder):
    inputs = [floats(3, 2), floats(3, 5), floats(3, 2) + 1, floats(3, 5) + 1]
    assert runs_for(server, folder, "ragged", inputs) == 2


def test_no_batch_is_larger_than_the_largest(server, folder):
    assert runs_for(server, folder, "dense", [floats(3, 4) + i for i in range(8)]) == 4
    assert runs_for(server, folder, "dense", [floats(7, 4), floats(0, 4)]) == 2


def test_a_wait_ends_by_itself_and_before_the_timeout(folder):
    x = floats(1, 4)
    flags = ["--max-batch", 6, "--max-wait", LONG, "--max-wait", "dense=5"]
    with Server(folder / "dense.onnx", folder / "folded.onnx", *flags) as server:
        assert runs_for(server, folder, "dense", [x]) == 1
        assert server.metric("tercel_queue_seconds_sum", model="dense") >= 0.005
        check_answers(folder, "folded", [x], [server.submit("folded", {"timeout": 1_000_000}, x=x)])


def test_the_configuration_says_what_is_batched(server):
    with server.client() as client:
        dense, fixed = client.get_model_config("dense"), client.get_model_config("fixed")
        assert client.get_model_metadata("dense")["inputs"][0]["shape"] == [-1, 4]
    assert (dense["max_batch_size"], dense["input"][0]["dims"]) == (6, [4])
    assert dense["dynamic_batching"] == {"max_queue_delay_microseconds": LONG * 1000}
    assert (fixed["max_batch_size"], fixed["input"][0]["dims"]) == (0, [1, 4])
    assert '"fixed" is not batched: input "x" has no open first axis' in server.log()
