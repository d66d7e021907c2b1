"""Modules and optimizers: their bookkeeping, their refusals, and each mode of running them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tercel
from tercel import nn, optim

ROOT = Path(__file__).parents[2]
RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.standard_normal((6, 2, 8, 8)).astype(np.float32)
LABELS = RANDOM.integers(0, 3, 6)


class Network(nn.Module):
    def __init__(self, dtype=None):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1, bias=False, dtype=dtype),
            nn.BatchNorm(4, dtype=dtype),
            nn.gelu,
            nn.Function(nn.max_pool2d, 2),
            nn.flatten,
        )
        self.head = nn.Linear(64, 3, dtype=dtype)
        self.temperature = nn.Parameter(tercel.ones((), dtype=dtype))

    def forward(self, x):
        return self.head(self.body(x)) * self.temperature


def seeded_network(dtype=None):
    tercel.seed(1)
    return Network(dtype)


def arrays_of(state):
    return {name: value.numpy() for name, value in state.items()}


def test_parts_are_named_by_their_paths():
    network = Network()
    body = ["body.0.weight", "body.1.weight", "body.1.bias"]
    assert list(network.named_parameters()) == ["temperature", *body, "head.weight", "head.bias"]
    assert "body.1.running_var" in network.named_buffers()
    assert network.head.weight.shape == (3, 64)
    assert not network.eval().body[1].training
    del network.body
    network.temperature = None
    assert list(network.state_dict()) == ["head.weight", "head.bias"]


def test_a_tied_weight_is_trained_once():
    pair = nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False))
    pair[1].weight = pair[0].parameter("weight")
    assert len(pair.parameters()) == 1
    pair.load_state_dict({"0.weight": np.eye(2), "1.weight": np.eye(2)})
    optim.SGD(pair.parameters(), lr=1).minimize(tercel.sum(pair(tercel.ones(2))))
    assert pair[1].weight.tolist() == [[-1, -2], [-2, -1]]


def test_a_state_that_does_not_fit_changes_nothing():
    layer = nn.Linear(2, 3)
    before = layer.weight.numpy()
    with pytest.raises(tercel.Error, match=r'"bias" is float64\[4\] in the state'):
        layer.load_state_dict({"weight": np.zeros((3, 2)), "bias": np.zeros(4)})
    with pytest.raises(tercel.Error, match='lacks "bias", and has the unknown "gain"'):
        layer.load_state_dict({"weight": np.zeros((3, 2)), "gain": np.zeros(3)})
    np.testing.assert_array_equal(layer.weight, before)
    layer.load_state_dict({"weight": np.zeros((3, 2))}, strict=False)
    assert not layer.weight.numpy().any()


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: nn.Linear(4, 2)(IMAGES), "cannot take an input of shape"),
        (lambda: nn.Conv2d(3, 4, 1, groups=2), "2 groups"),
        (lambda: nn.Conv2d(3, 4, 1)(IMAGES), "do not fit"),
        (lambda: nn.Linear(2, 2, device="tpu"), "tpu"),
        (lambda: nn.BatchNorm(2)(np.ones((1, 2), np.float32)), "more than one value"),
        (lambda: nn.mse_loss(IMAGES[:, 0, 0, :1], IMAGES[:, 0, 0, 0]), "of their shape"),
        (lambda: nn.cross_entropy(IMAGES[0, 0], np.full(8, -1)).item(), "out of range"),
        (lambda: nn.Embedding(3, 2)([3]).numpy(), "out of range"),
        (lambda: nn.Dropout(1.5), "ratio"),
        (lambda: nn.Sequential([nn.relu]), "a module or a function"),
        (lambda: nn.Sequential(nn.Dropout), "a module or a function"),
        (lambda: nn.Module()(IMAGES), "does not define forward"),
        (lambda: setattr(nn.Module(), "layers", [nn.Linear(1, 1)]), "would not be found"),
        (lambda: setattr(nn.Linear(1, 1), "bias", tercel.ones(1)), "must be a Parameter"),
        (lambda: optim.Adam([]), "at least one parameter"),
        (lambda: optim.Adam([tercel.ones(2)], lr=-1), "learning rate"),
        (lambda: optim.SGD([tercel.ones(2)]).step([tercel.ones(3)]), "gradient 0 is"),
        (lambda: optim.SGD([tercel.ones(2)]).minimize(tercel.ones(())), "does not depend"),
    ],
)
def test_a_mistake_is_named(action, words):
    with pytest.raises(tercel.Error, match=words):
        action()


def test_a_parameter_stands_for_its_value():
    place = nn.Parameter([1.0, 2.0])
    assert tercel.tensor(place, dtype=tercel.int32).tolist() == [1, 2]
    assert tercel.asarray([place, place]).tolist() == [[1, 2], [1, 2]]
    assert (place * tercel.ones(2) + place).tolist() == [2, 4]
    assert tercel.grad(tercel.tensor([3.0, 4.0]) @ place, place).tolist() == [3, 4]


def test_an_empty_batch_flattens_to_rows_of_its_features():
    assert nn.flatten(tercel.ones((0, 3, 4))).shape == (0, 12)


def test_a_networks_gradients_agree_with_differences():
    network = seeded_network(np.float64)

    def loss():
        return nn.cross_entropy(network(IMAGES.astype(np.float64)), LABELS, label_smoothing=0.1)

    gradients = arrays_of(tercel.grad(loss(), network.named_parameters()))
    for name, parameter in network.named_parameters().items():
        start, step = parameter.value.numpy(), RANDOM.standard_normal(parameter.shape) * 1e-6
        values = []
        for value in start + step, start - step, start:
            parameter.value = np.asarray(value)
            values.append(loss().item())
        assert np.sum(gradients[name] * step) == pytest.approx((values[0] - values[1]) / 2, 1e-5)


def trained(wrap=lambda step: step):
    network = seeded_network()
    optimizer = optim.AdamW(network.parameters())
    step = wrap(lambda x: optimizer.minimize(nn.cross_entropy(network(x), LABELS)))
    losses = []
    for index in range(6):
        optimizer.lr = 0.02 / (1 + index)
        losses.append(step(tercel.tensor(IMAGES)).item())
    assert losses[-1] < losses[0] / 2
    return arrays_of(network.state_dict())


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("modes", [{}, {"eager": True, "record": True}, {"fuse": False}])
def test_training_is_the_same_in_each_mode(modes, compiles):
    expected = trained()
    with tercel.modes(**modes):
        state = trained(tercel.compile) if compiles else trained()
    for name, value in expected.items():
        np.testing.assert_allclose(state[name], value, atol=1e-4, err_msg=name)


def test_steps_reuse_one_plan_as_the_rate_changes():
    network = seeded_network()
    optimizer = optim.Adam(network.parameters())
    counts = []
    for index in range(8):
        optimizer.lr = 0.01 / (1 + index)
        optimizer.minimize(nn.cross_entropy(network(IMAGES), LABELS))
        counts.append(tercel.tensor_stats())
    assert counts[-1]["plans_made"] == counts[1]["plans_made"]
    assert counts[-1]["plans_run"] == counts[1]["plans_run"] + 6


def test_adam_follows_its_formula_on_named_tensors_and_resumes():
    x, average, square = np.array([1.0, -2.0]), 0, 0
    optimizer = optim.Adam({"x": tercel.tensor(x)}, lr=0.1)
    for step in range(1, 6):
        optimizer.minimize(tercel.sum(optimizer.parameters["x"] ** 3))
        average = 0.9 * average + 0.1 * 3 * x**2
        square = 0.999 * square + 0.001 * 9 * x**4
        x = x - 0.1 * average / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        np.testing.assert_allclose(optimizer.parameters["x"], x, rtol=1e-12)
        state, optimizer = optimizer.state_dict(), optim.Adam(optimizer.parameters)
        optimizer.load_state_dict(state)


def test_a_compiled_function_follows_the_mode_and_drops_anew():
    dropout = nn.Dropout(0.25)
    forward = tercel.compile(dropout)
    tercel.seed(0)
    first, second = (forward(tercel.ones(4000)).numpy() for _ in range(2))
    assert np.unique(first).tolist() == pytest.approx([0, 4 / 3])
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.03)
    assert (first != second).any()
    dropout.eval()
    assert forward(tercel.ones(4000)).numpy().all()
    dropout.train()
    assert not forward(tercel.ones(4000)).numpy().all()


def test_the_example_learns_digits():
    script = ROOT / "examples" / "train_digits.py"
    output = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert float(output.stdout.split()[-1].rstrip("%")) >= 97
