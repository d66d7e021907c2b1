"""Values and gradients of tercel.nn, and the steps of tercel.optim, beside PyTorch's."""

import numpy as np
import pytest

import tercel
from tercel import nn, optim

torch = pytest.importorskip("torch")
functional = torch.nn.functional


RANDOM = np.random.default_rng(0)
TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def normal(*shape):
    return RANDOM.standard_normal(shape)


def tied(*shape):
    return RANDOM.integers(-1, 2, shape).astype(float)


def assert_close(ours, theirs):
    expected = theirs.detach().numpy()
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    tolerance = 2e-5 if expected.dtype == np.float32 else 1e-10
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(ours.numpy(), expected, rtol=0, atol=tolerance * scale)


def converted(value, dtype, convert, floats):
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype != float:
        return convert(value)
    floats.append(convert(value.astype(dtype)))
    return floats[-1]


def assert_same_gradients(ours, sources, theirs, their_sources):
    seed = normal(*ours.shape).astype(ours.dtype)
    gradients = tercel.grad(ours, sources, tercel.tensor(seed))
    tercel.compute(ours, gradients)
    assert_close(ours, theirs)
    expected = torch.autograd.grad(theirs, their_sources, torch.tensor(seed))
    for gradient, wanted in zip(gradients, expected, strict=True):
        assert_close(gradient, wanted)


def compare(ours, theirs, dtype, args, kwargs):
    """Floats among `args` are differentiated by, and those among `kwargs` are not."""
    sides = []
    for function, convert in [(ours, tercel.tensor), (theirs, torch.tensor)]:
        sources = []
        arguments = [converted(value, dtype, convert, sources) for value in args]
        options = {key: converted(value, dtype, convert, []) for key, value in kwargs.items()}
        if function is theirs:
            for source in sources:
                source.requires_grad_()
        sides += [function(*arguments, **options), sources]
    assert_same_gradients(*sides)


def case(name, *args, **kwargs):
    return pytest.param(name, args, kwargs, id=name)


KINKS = np.array([-200, -3.5, -1, -0.25, 0, 0.5, 1, 2.5, 200])
LABELS = np.array([2, 0, -100, 1, 2])
HEADS = [normal(2, 3, 5, 4), normal(2, 3, 7, 4), normal(2, 3, 7, 4)]
SEEN = (normal(2, 1, 5, 7) > 0) & (np.arange(5) > 0)[:, None]
ACTIVATIONS = "relu elu gelu silu mish softplus logsigmoid hardsigmoid hardswish leaky_relu"
FUNCTIONS = [
    *(case(name, KINKS) for name in ACTIVATIONS.split()),
    case("elu", KINKS, 0.5),
    case("gelu", KINKS, approximate="tanh"),
    case("softmax", normal(3, 4), 0),
    case("log_softmax", normal(3, 4), 1),
    case("linear", normal(2, 3, 4), normal(5, 4), normal(5)),
    case("linear", normal(4), normal(5, 4)),
    case("embedding", np.array([[1, 4, 1], [0, 2, 4]]), normal(5, 3), -1),
    case("conv1d", normal(4, 11), normal(6, 2, 3), normal(6), 2, 3, 2, 2),
    case("conv2d", normal(3, 16, 14, 14), normal(32, 16, 3, 3), normal(32), padding=1),
    case("conv2d", normal(2, 3, 9, 8), normal(4, 3, 4, 2), None, (2, 3), (1, 0)),
    case("conv2d", normal(2, 5, 7, 7), normal(5, 1, 3, 3), None, 2, 1, groups=5),
    case("conv2d", normal(1, 2, 6, 6), normal(3, 2, 3, 5), padding="same"),
    case("conv3d", normal(2, 2, 4, 5, 4), normal(3, 2, 2, 3, 1), normal(3), padding=1),
    case("conv_transpose1d", normal(2, 4, 5), normal(4, 3, 3), normal(6), 3, 1, 2, 2, 2),
    case("conv_transpose2d", normal(2, 3, 4, 5), normal(3, 2, 4, 4), normal(2), 2, 1),
    case("max_pool1d", tied(3, 10), 3, 2, 1, ceil_mode=True),
    case("max_pool2d", tied(2, 3, 7, 8), 2),
    case("max_pool2d", tied(2, 3, 9, 8), (3, 2), 1, 1, 2),
    case("max_pool3d", tied(1, 2, 4, 5, 4), 2, 1),
    case("avg_pool2d", normal(2, 3, 7, 8), 2),
    case("avg_pool2d", normal(2, 3, 8, 8), 3, 2, 1, True),
    case("avg_pool2d", normal(2, 3, 8, 8), 3, 2, 1, True, False),
    case("adaptive_avg_pool1d", normal(2, 3, 4), 7),
    case("adaptive_avg_pool2d", normal(2, 3, 7, 8), (3, 4)),
    case("adaptive_avg_pool2d", normal(2, 3, 7, 8), 1),
    case("adaptive_max_pool2d", tied(2, 3, 7, 8), (3, 5)),
    case("layer_norm", normal(2, 3, 4), (3, 4), normal(3, 4), normal(3, 4)),
    case("rms_norm", normal(2, 3, 20), (20,), normal(20)),
    case("group_norm", normal(2, 6, 3, 3), 3, normal(6), normal(6)),
    case("scaled_dot_product_attention", *HEADS),
    case("scaled_dot_product_attention", *HEADS, is_causal=True, scale=0.2),
    case("scaled_dot_product_attention", *HEADS, SEEN),
    case("scaled_dot_product_attention", *HEADS, normal(5, 7)),
    case("cross_entropy", normal(5, 3), LABELS),
    case("cross_entropy", normal(3), np.array(1), reduction="none"),
    case("cross_entropy", normal(5, 3), LABELS, weight=np.arange(1.0, 4), label_smoothing=0.2),
    case("cross_entropy", normal(2, 3, 4), normal(2, 3, 4) ** 2, label_smoothing=0.1),
    case("cross_entropy", normal(2, 3, 2), np.array([[0, 1], [2, 1]]), reduction="none"),
    case("nll_loss", normal(5, 3), LABELS % 3, ignore_index=1, reduction="sum"),
    case("mse_loss", normal(3, 4), normal(3, 4)),
    case("l1_loss", tied(3, 4), tied(3, 4), reduction="sum"),
    case("huber_loss", KINKS, np.zeros(9), reduction="none"),
    case("binary_cross_entropy_with_logits", KINKS, np.linspace(0, 1, 9), pos_weight=KINKS**2),
]


@TYPES
@pytest.mark.parametrize(("name", "args", "kwargs"), FUNCTIONS)
def test_a_function(name, args, kwargs, dtype):
    if (name, dtype) == ("hardsigmoid", np.float64):
        pytest.skip("PyTorch's slope is a sixth in float32 for every type")
    compare(getattr(nn, name), getattr(functional, name), dtype, args, kwargs)


ZEROS = np.array([[2.0, 0, 3, 4], [0, 1.5, 0, 2], [1, 2, 2, -3]])
KINKED = {
    "abs": (lambda xp, x: xp.abs(x), ZEROS),
    "clip": (lambda xp, x: xp.clip(x, 0, 2), ZEROS),
    "maximum": (lambda xp, x, y: xp.maximum(x, y), tied(4, 5), tied(5)),
    "minimum": (lambda xp, x, y: xp.minimum(x, y), tied(4, 5), tied(5)),
    "max": (lambda xp, x: xp.max(x), tied(4, 5)),
    "min": (lambda xp, x: xp.min(x), tied(4, 5)),
    "pow": (lambda xp, x, y: xp.pow(x, y), np.array([[0.0], [2]]), np.array([0.0, 1, 2, 2.5])),
    "prod": (lambda xp, x: xp.prod(x, axis=1), ZEROS),
    "cumprod": (
        lambda xp, x: x.cumprod(1) if xp is torch else xp.cumulative_prod(x, axis=1),
        ZEROS,
    ),
    "remainder": (lambda xp, x, y: xp.remainder(x, y), ZEROS, np.array([0.75, -1.25, 2, 3])),
    "floor": (lambda xp, x: xp.floor(x), ZEROS),
}


@TYPES
@pytest.mark.parametrize("name", KINKED)
def test_kinks_ties_and_zeros(name, dtype):
    function, *args = KINKED[name]
    compare(lambda *x: function(tercel, *x), lambda *x: function(torch, *x), dtype, args, {})


def copy_state(ours, theirs):
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert list(ours.named_parameters()) == [name for name, _ in theirs.named_parameters()]
    ours.load_state_dict({name: value.numpy() for name, value in theirs.state_dict().items()})


def assert_same_state(ours, theirs):
    for name, value in theirs.state_dict().items():
        assert_close(ours.state_dict()[name], value)


@pytest.mark.parametrize(
    ("name", "args", "shape"),
    [
        ("Linear", (300, 200), (5, 300)),
        ("Conv2d", (40, 60, 3, 2, 1, 1, 2), (2, 40, 5, 5)),
        ("ConvTranspose1d", (60, 80, 3, 2, 1, 1, 2), (2, 60, 5)),
        ("LayerNorm", (6,), (4, 6)),
        ("RMSNorm", (6,), (4, 6)),
        ("GroupNorm", (2, 6), (4, 6, 3)),
        ("BatchNorm2d", (6,), (4, 6, 3, 2)),
    ],
)
def test_a_module(name, args, shape):
    torch.manual_seed(0)
    tercel.seed(0)
    ours = getattr(nn, name.replace("BatchNorm2d", "BatchNorm"))(*args)
    theirs = getattr(torch.nn, name)(*args)
    for statistic in np.std, np.max:
        start = statistic(theirs.weight.detach().numpy())
        assert statistic(ours.weight.numpy()) == pytest.approx(start, rel=0.03)
    copy_state(ours, theirs)
    for training in True, True, False:
        x = normal(*shape).astype(np.float32) + 1
        outputs = ours.train(training)(x), theirs.train(training)(torch.tensor(x))
        assert_same_gradients(outputs[0], ours.parameters(), outputs[1], list(theirs.parameters()))
    assert_same_state(ours, theirs)


@pytest.mark.parametrize("attends_to_itself", [True, False])
def test_multi_head_attention(attends_to_itself):
    ours, theirs = (
        nn.MultiHeadAttention(12, 3),
        torch.nn.MultiheadAttention(12, 3, batch_first=True),
    )
    copy_state(ours, theirs)
    x, other = normal(2, 2, 5, 12).astype(np.float32)
    y = ours(x, None if attends_to_itself else other, is_causal=True)
    memory = torch.tensor(x if attends_to_itself else other)
    later = torch.ones(5, 5, dtype=torch.bool).triu(1)
    expected, _ = theirs(torch.tensor(x), memory, memory, attn_mask=later)
    assert_same_gradients(y, ours.parameters(), expected, list(theirs.parameters()))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.8, "nesterov": True}),
        ("Adam", {}),
        ("Adam", {"betas": (0.5, 0.9), "eps": 0.01, "weight_decay": 0.1}),
        ("AdamW", {}),
    ],
)
@TYPES
def test_an_optimizer(name, options, dtype):
    starts = [normal(3, 4).astype(dtype), normal(5).astype(dtype)]
    parameters = [torch.tensor(start, requires_grad=True) for start in starts]
    ours = getattr(optim, name)([tercel.tensor(start) for start in starts], lr=0.1, **options)
    theirs = getattr(torch.optim, name)(parameters, lr=0.1, **options)
    for step in range(12):
        ours.lr = theirs.param_groups[0]["lr"] = 0.1 / (1 + step)
        gradients = [normal(3, 4).astype(dtype), normal(5).astype(dtype) if step % 3 else None]
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = None if gradient is None else torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_(parameters, 3.5)
        theirs.step()
        ours.step(optim.clip_grad_norm(gradients, 3.5))
        for value, parameter in zip(ours.parameters, parameters, strict=True):
            assert_close(value, parameter)
