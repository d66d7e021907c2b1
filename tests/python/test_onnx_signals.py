"""Fourier transforms against NumPy's, at lengths that take each method."""

import numpy as np
import pytest
from operator_checks import Step, floats


def parts(z):
    return np.stack([z.real, z.imag], -1).astype(np.float32)


def joined(x):
    return x.astype(np.float64) @ [1, 1j][: x.shape[-1]]


# One product; factors; a prime; a factor that is a prime; factors of factors.
@pytest.mark.parametrize("length", [1, 2, 15, 600, 1024, 521, 2 * 263, 130 * 131])
def test_dft(length):
    rows = 2 if length < 2000 else 1
    # Scaled so that the spectrum has a magnitude of about 1.
    real, both = (floats(rows, length, count) / np.float32(length**0.5) for count in (1, 2))
    Step("DFT", both).gives(parts(np.fft.fft(joined(both))))
    Step("DFT", real, onesided=1).gives(parts(np.fft.rfft(joined(real))))
    large = both * np.float32(length)
    Step("DFT", large, inverse=1).gives(parts(np.fft.ifft(joined(large))))
    signal = np.fft.irfft(joined(large), length)[..., None].astype(np.float32)
    Step("DFT", large, np.int64(length), inverse=1, onesided=1).gives(signal)


@pytest.mark.parametrize("length", [4, 9, 300])
def test_dft_cuts_or_pads_any_axis(length):
    x = floats(2, 6, 3, 2, 2)
    Step("DFT", x, np.int64(length), np.int64(-4)).gives(parts(np.fft.fft(joined(x), length, 1)))
    Step("DFT", x, np.int64(length), opset=17, axis=2).gives(
        parts(np.fft.fft(joined(x), length, 2))
    )


@pytest.mark.parametrize(
    ("length", "step", "count"), [(400, 160, 1), (33, 7, 2), (16, 50, 1), (1024, 256, 1)]
)
def test_stft(length, step, count):
    x = floats(2, 1500, count) / np.float32(length**0.5)
    window = np.hanning(length).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(joined(x), length, 1)[:, ::step] * window
    spectrum = np.fft.rfft(frames) if count == 1 else np.fft.fft(frames)
    Step("STFT", x, np.int64(step), window, onesided=int(count == 1)).gives(parts(spectrum))


@pytest.mark.parametrize(
    ("bands", "length", "rate"), [(80, 400, 16000), (128, 2048, 44100), (40, 64, 8000)]
)
def test_mel_weights(bands, length, rate):
    edges = np.float32(20), np.float32(rate / 2.1)
    Step("MelWeightMatrix", *np.int64([bands, length, rate]), *edges, fed=0).matches_onnxruntime()
