"""The attention operators of com.microsoft, against ONNX Runtime or their formulas."""

import numpy as np
import pytest
from microsoft_checks import microsoft
from operator_checks import Step, floats, integers, longs

import tercel

BATCH, HEADS, WIDTH = 2, 2, 16


def ints(*values):
    return np.array(values, np.int32)


def coins(*shape):
    mask = (floats(*shape) > -0.5).astype(np.int32)
    mask[..., 0] = 1
    return mask


def masks(queries, keys):
    return [
        None,
        ints(keys, 2),
        ints(keys, keys - 1, 0, 2),
        coins(BATCH, keys),
        coins(BATCH, queries, keys),
    ]


def projection(width=3 * HEADS * WIDTH):
    return floats(12, width) / 4, floats(width)


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize(("queries", "past"), [(5, 0), (1, 4), (3, 4)])
def test_attention_with_each_mask(unidirectional, queries, past):
    earlier = floats(2, BATCH, HEADS, past, WIDTH) if past else None
    for mask in masks(queries, queries + past):
        operands = floats(BATCH, queries, 12), *projection(), mask, earlier
        microsoft(
            "Attention",
            *operands,
            results=2,
            num_heads=HEADS,
            unidirectional=unidirectional,
            mask_filter_value=-20.0,
        ).matches_onnxruntime()


def test_attention_with_a_bias_and_values_of_their_own_width():
    operands = floats(BATCH, 5, 12), *projection(40), coins(BATCH, 5), None, floats(1, HEADS, 5, 5)
    microsoft(
        "Attention", *operands, fed=6, num_heads=HEADS, qkv_hidden_sizes=[8, 8, 24], scale=0.3
    ).matches_onnxruntime()


def test_a_query_with_no_key_left_is_no_nan():
    operands = floats(BATCH, 4, 12), *projection(), ints([0, 0, 1, 1], [0, 0, 0, 0])
    lowest = float(np.finfo(np.float32).min)
    microsoft(
        "Attention", *operands, num_heads=HEADS, unidirectional=1, mask_filter_value=lowest
    ).matches_onnxruntime()


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def test_attention_with_rotary_positions_and_a_square_mask():
    x, (weights, bias) = floats(BATCH, 3, 12), projection()
    past, mask = floats(2, BATCH, HEADS, 2, WIDTH), coins(BATCH, 1, 8, 8)
    q, k, v = (x @ weights + bias).reshape(BATCH, 3, 3, HEADS, WIDTH).transpose(2, 0, 3, 1, 4)
    turns = np.exp(1j * np.outer(np.arange(2, 5), 10000 ** -(np.arange(4) / 4)))

    def turned(y):
        pairs = (y[..., :4] + 1j * y[..., 4:8]) * turns
        return np.concatenate([pairs.real, pairs.imag, y[..., 8:]], -1).astype(np.float32)

    present = np.concatenate([past, np.stack([turned(k), v])], 3)
    scores = np.where(mask[..., 2:5, :5], turned(q) @ present[0].swapaxes(2, 3) / 4, -np.inf)
    y = (softmax(scores) @ present[1]).swapaxes(1, 2).reshape(BATCH, 3, -1)
    settings = {"num_heads": HEADS, "do_rotary": 1, "rotary_embedding_dim": 8}
    microsoft("Attention", x, weights, bias, mask, past, results=2, **settings).gives(y, present)


@pytest.mark.parametrize("columns", [(), (96,)])
def test_quantized_attention(columns):
    scales = np.float32(0.01), np.abs(floats(*columns)) / 500
    zeros = np.uint8(120), integers(np.uint8, *columns)
    operands = integers(np.uint8, BATCH, 3, 12), integers(np.uint8, 12, 96), floats(96), *scales
    past = floats(2, BATCH, HEADS, 2, WIDTH)
    microsoft(
        "QAttention", *operands, ints(5, 4), *zeros, past, results=2, num_heads=2, unidirectional=1
    ).matches_onnxruntime()


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize("past", [0, 3])
def test_multi_head_attention(unidirectional, past):
    q, k, v = (floats(BATCH, 4, 32, seed=seed) for seed in range(3))
    earlier = [floats(BATCH, HEADS, past, WIDTH, seed=seed) for seed in range(2) if past]
    for mask in masks(4, 4 + past):
        if mask is not None and mask.shape == (2 * BATCH,):
            continue
        operands = q, k, v, floats(96), mask, floats(BATCH, 1, 4, 4 + past), *earlier
        microsoft(
            "MultiHeadAttention",
            *operands,
            fed=8,
            results=3,
            num_heads=HEADS,
            unidirectional=unidirectional,
        ).matches_onnxruntime()


def test_multi_head_attention_across_sequences():
    q, settings = floats(BATCH, 3, 32), {"fed": 3, "num_heads": HEADS}
    k, v = floats(BATCH, 7, 32), floats(BATCH, 7, 20)
    microsoft("MultiHeadAttention", q, k, v, floats(84), **settings).matches_onnxruntime()
    k, v = floats(2, BATCH, HEADS, 7, WIDTH)
    microsoft("MultiHeadAttention", q, k, v, floats(96), **settings).matches_onnxruntime()


def test_multi_head_attention_on_packed_operands():
    packed = floats(BATCH, 5, HEADS, 3, WIDTH)
    q, k, v = packed.transpose(3, 0, 2, 1, 4)
    y = (softmax(q @ k.swapaxes(2, 3) / 4) @ v).swapaxes(1, 2).reshape(BATCH, 5, -1)
    step = microsoft("MultiHeadAttention", packed, results=4, num_heads=HEADS)
    step.gives(y, k, v, q @ k.swapaxes(2, 3) / 4)
    query = packed[..., 0, :].reshape(BATCH, 5, -1)
    microsoft("MultiHeadAttention", query, packed[..., 1:, :], num_heads=HEADS).gives(y)


def tables(pairs):
    return np.cos(floats(20, pairs)), np.sin(floats(20, pairs))


def group_query(count, room, lengths, *rest, packed=False, results=3, **settings):
    batch = len(lengths)
    new = [floats(batch, count, heads * 32, seed=i) for i, heads in enumerate([4, 2, 2])]
    operands = (
        *([np.concatenate(new, -1), None, None] if packed else new),
        *(floats(2, batch, 2, room, 32) if room is not None else [None, None]),
        ints(*lengths) - 1,
        np.int32(max(lengths)),
        *rest,
    )
    return microsoft(
        "GroupQueryAttention",
        *operands,
        fed=7,
        results=results,
        num_heads=4,
        kv_num_heads=2,
        **settings,
    )


STEPS = {
    "prompt": (6, None, [6, 6]),
    "prompt with an empty past": (6, 0, [6]),
    "prompt into a buffer": (5, 12, [5]),
    "token": (1, 7, [8, 4]),
    "token into a buffer": (1, 12, [3, 9]),
    "second prompt": (4, 5, [9]),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_group_query_attention(step):
    count, _, lengths = step
    for variant in [
        group_query(*step),
        group_query(*step, packed=True, scale=0.1, local_window_size=3),
        group_query(*step, *tables(16), do_rotary=1),
        group_query(*step, *tables(8), packed=True, do_rotary=1, rotary_interleaved=1),
        group_query(*step, softcap=1.5, local_window_size=2),
        group_query(*step, smooth_softmax=1),
        group_query(*step, None, None, None, floats(1, 4, count, max(lengths)), softcap=2.0),
        group_query(*step, None, None, None, None, floats(4)),
    ]:
        variant.matches_onnxruntime()


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_group_query_attention_in_half_precision(step):
    halves = group_query(*step, *tables(16), do_rotary=1)
    for operands in (halves.inputs, halves.weights):
        operands |= {k: v.astype(np.float16) for k, v in operands.items() if v.dtype == np.float32}
    halves.matches_onnxruntime(tolerance=4e-3)


@pytest.mark.parametrize("stage", [1, 2])
def test_group_query_attention_with_its_own_positions_and_its_scores(stage):
    rest = *tables(16), longs([3, 1, 17])
    group_query(3, 2, [5], *rest, do_rotary=1, results=4, qk_output=stage).matches_onnxruntime()


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(interleaved):
    for x, positions, pairs, settings in [
        (floats(2, 3, 32), longs(4), 8, {}),
        (floats(2, 2, 3, 16), longs([3, 1, 19], [0, 1, 2]), 8, {}),
        (floats(2, 3, 32), longs(0), 4, {"num_heads": 2, "rotary_embedding_dim": 8}),
    ]:
        microsoft(
            "RotaryEmbedding",
            x,
            positions,
            *tables(pairs),
            fed=2,
            interleaved=interleaved,
            **settings,
        ).matches_onnxruntime()


@pytest.mark.parametrize("mask", [floats(3, 5), floats(3, 5) > 0], ids=["floats", "booleans"])
def test_the_standard_caps_its_scores_after_it_masks_them(mask):
    operands = floats(2, 4, 3, 8), *floats(2, 2, 2, 5, 8), mask
    Step("Attention", *operands, opset=23, fed=4, softcap=1.5).matches_onnxruntime()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (group_query(1, 3, [4], k_quant_type="PER_TENSOR"), "k_quant_type"),
        (group_query(1, 3, [9]), "a total of 9"),
        (group_query(2, 3, [5, 1]), "out of range|index"),
        (microsoft("RotaryEmbedding", floats(1, 3, 16), longs(18), *tables(8), fed=2), "index"),
        (microsoft("Attention", floats(2, 3, 12), *projection(), ints(1), num_heads=2), "a mask"),
        (
            microsoft(
                "Attention",
                floats(2, 3, 12),
                *projection(),
                num_heads=2,
                past_present_share_buffer=1,
            ),
            "past_present_share_buffer",
        ),
    ],
)
def test_refusals_name_their_cause(step, cause):
    with pytest.raises(tercel.Error, match=cause):
        step.run("native")
