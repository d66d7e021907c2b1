"""An operation of one's own, with its gradient: Lambert's W, the inverse of w * exp(w).

python examples/tensors/custom_operation.py
"""

import numpy as np
from numpy.typing import NDArray

import tercel


def same_type(x: tercel.TensorType) -> tercel.TensorType:
    if not tercel.isdtype(x.dtype, "real floating"):
        raise TypeError(f"lambert_w takes floats, not {x.dtype}")
    return x


def solve(x: NDArray[np.floating]) -> NDArray[np.floating]:
    """Newton's method, for x >= 0."""
    w: NDArray[np.floating] = np.log1p(x)
    for _ in range(20):
        w -= (w - x * np.exp(-w)) / (1 + w)
    return w


def gradient(seed: tercel.Tensor, w: tercel.Tensor, x: tercel.Tensor) -> tercel.Tensor:
    """It is tensor code, so it fuses with what is around it, and has a gradient in turn."""
    return seed / (x + tercel.exp(w))


lambert_w = tercel.Operation("lambert_w", same_type, solve, gradient)


def main() -> None:
    x = tercel.linspace(0.5, 4, 4, dtype=tercel.float64)
    w = lambert_w(x)
    slope = tercel.grad(w, x)
    curvature = tercel.grad(slope, x)
    print(f"W(x)   = {w}\nW'(x)  = {slope}\nW''(x) = {curvature}")

    h = 1e-4
    before, after = lambert_w(x - h), lambert_w(x + h)
    np.testing.assert_allclose(w * tercel.exp(w), x)
    np.testing.assert_allclose(slope, (after - before) / (2 * h), rtol=1e-6)
    np.testing.assert_allclose(curvature, (after - 2 * w + before) / h**2, rtol=1e-4)
    print("Both agree with finite differences.")


if __name__ == "__main__":
    main()
