"""Functions of float tensors that read the same in Tercel and in NumPy."""

import numpy as np

MASK = np.array([[True, False, True, True], [False, False, True, False], [True, True, False, True]])
PICKS = np.array([[3, 0], [1, 1], [-1, 2]])


def assigned(x, key, value):
    x = x * 1
    x[key] = value
    return x


# Each takes the namespace and two operands of shape (3, 4), with elements in (-1, 1).
CASES = {
    "operators": lambda _, a, b: -(a + b) * a / (2 + b) - 3 % (b + 2) + abs(a) ** b + a**2,
    "floor_divide": lambda _, a, b: a // b * a,
    "atan2": lambda xp, a, b: xp.atan2(a, b),
    "copysign": lambda xp, a, b: xp.copysign(a, b) * b,
    "hypot": lambda xp, a, b: xp.hypot(a, b) + xp.hypot(a, a),
    "logaddexp": lambda xp, a, b: xp.logaddexp(a, b) + xp.logaddexp(b, b),
    "logarithms": lambda xp, a, b: xp.log2(9 * abs(a)) + xp.log10(abs(b) / 99),
    "reciprocal": lambda xp, a, b: xp.reciprocal(a + 2) + xp.square(b) * xp.trunc(4 * a),
    "extremes": lambda xp, a, b: xp.maximum(a, b) * xp.minimum(a, b[0]),
    "clip": lambda xp, a, b: xp.clip(a, -0.3, 0.4) + xp.clip(a, b, b + 0.5),
    "where": lambda xp, a, b: xp.where(a > 0, b, 2.0) * a,
    "triangles": lambda xp, a, b: xp.tril(a, k=1) + xp.triu(b, k=-1),
    "meshgrid": lambda xp, a, b: xp.multiply(*xp.meshgrid(a[0], b[:, 0])),
    "concat": lambda xp, a, b: xp.concat([a, b[:1]]),
    "flat_concat": lambda xp, a, b: xp.concat([a, b], axis=None),
    "stack": lambda xp, a, b: xp.stack([*xp.unstack(a, axis=1), b[:, 0]], axis=-1),
    "axes": lambda xp, a, b: xp.moveaxis(xp.expand_dims(a, axis=(0, 2)) * b, (0, 1), (-1, 1)),
    "squeeze": lambda xp, a, b: xp.squeeze(xp.reshape(a, (1, -1, 1, 3)), axis=(0, 2)) * b.T,
    "flip": lambda xp, a, b: xp.flip(a) * xp.flip(b, axis=1),
    "roll": lambda xp, a, b: xp.roll(a, 5) * xp.roll(b, (-1, 6), axis=(0, 1)),
    "repeat": lambda xp, a, b: xp.repeat(a, np.array([2, 0, 5, 1]), axis=1) * xp.repeat(b[0], 2),
    "tile": lambda xp, a, b: xp.tile(a, (2, 1, 2)) * xp.tile(b, (2,)),
    "take": lambda xp, a, b: xp.take(a, PICKS[:, 0], axis=1) * xp.take(b[0], PICKS[:, 1]),
    "take_along_axis": lambda xp, a, b: xp.take_along_axis(a * b, PICKS, axis=1),
    "slices": lambda _, a, b: a[::-2, None, 1:] * b[-1, ..., 3:0:-1],
    "points": lambda _, a, b: a[PICKS % 3, PICKS] * b[[2, 2, 0], :2],
    "mask": lambda _, a, b: a[MASK] * b[MASK],
    "computed_mask": lambda xp, a, b: (y := xp.sin(a) * b)[y > 0],
    "assign_slices": lambda _, a, b: assigned(assigned(a, np.s_[1:, ::-2], b[0, :2]), 0, b[2]),
    "assign_points": lambda _, a, b: assigned(a, ([0, 2], [1, 3]), b[0, :2]),
    "assign_mask": lambda _, a, b: assigned(assigned(a, MASK, b[MASK]), ~MASK, b[0, 0] * a[0, 1]),
    "sum": lambda xp, a, b: xp.sum(a, axis=0) * xp.sum(b) * xp.prod(a, axis=1, keepdims=True),
    "moments": lambda xp, a, b: xp.mean(a, axis=0) * xp.var(b) + xp.std(a, axis=0, correction=1),
    "max": lambda xp, a, b: xp.max(a, axis=-1) * xp.min(b),
    "cumulative_sum": lambda xp, a, b: xp.cumulative_sum(a * b, axis=1, include_initial=True),
    "cumulative_prod": lambda xp, a, b: xp.cumulative_prod(a + b, axis=0, include_initial=True),
    "diff": lambda xp, a, b: xp.diff(a, n=2, prepend=b),
    "sort": lambda xp, a, b: xp.sort(a, axis=0) * xp.sort(b),
    "unique": lambda xp, a, b: xp.unique_all(a * b).values,
    "matmul": lambda _, a, b: a @ b.mT @ a[:, 0],
    "tensordot": lambda xp, a, b: xp.tensordot(a, b, axes=([0], [0])) * xp.tensordot(a, b),
    "vecdot": lambda xp, a, b: xp.vecdot(a, b[0]),
    "einsum": lambda xp, a, b: xp.einsum("ij,kj->ki", a, b),
}


def operands(dtype=np.float64):
    return list(np.random.default_rng(0).uniform(-1, 1, (2, 3, 4)).astype(dtype))


def finite_differences(function, arrays, step=1e-6):
    """The gradient of a scalar function of NumPy arrays."""
    gradients = [np.zeros_like(array) for array in arrays]
    for array, gradient in zip(arrays, gradients, strict=True):
        for place in np.ndindex(array.shape):
            value = array[place]
            for sign in (1, -1):
                array[place] = value + sign * step
                gradient[place] += sign * function(*arrays) / (2 * step)
            array[place] = value
    return gradients
