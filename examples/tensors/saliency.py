"""Shows which pixels an imported model's verdict depends on.

python examples/tensors/saliency.py [PICTURE] [-o saliency.png]
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import tercel

DIGITS = Path(__file__).parents[1] / "digits"
SIDE = 28
SAMPLES = 32
ZOOM = 10


def saliency(model: tercel.Model, image: tercel.Tensor, digit: int) -> tercel.Tensor:
    """The size of the gradient of the digit's log-odds, averaged over noisy copies of the image."""
    noise = tercel.randn((SAMPLES, 1, SIDE, SIDE), generator=tercel.Generator(0))
    copies = image + 0.05 * noise
    probabilities = model({"image": copies})["probabilities"]
    others = tercel.sum(probabilities[:, tercel.arange(10) != digit], axis=1)
    log_odds = tercel.log(probabilities[:, digit]) - tercel.log(others)
    sizes = tercel.mean(tercel.abs(tercel.grad(log_odds, copies)), axis=(0, 1))
    return sizes / tercel.max(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=DIGITS / "seven.png")
    parser.add_argument("-o", "--output", type=Path, default=Path("saliency.png"))
    flags = parser.parse_args()

    model = tercel.load(DIGITS / "model.onnx")
    grey = Image.open(flags.picture).convert("L").resize((SIDE, SIDE))
    image = tercel.tensor(np.asarray(grey)) / 255
    digit = int(tercel.argmax(model({"image": image[None, None]})["probabilities"]))

    # The picture, and beside it the saliency, from black over red and yellow to white.
    heat = tercel.clip(3 * saliency(model, image, digit)[..., None] - [0, 1, 2], 0, 1)
    both = tercel.concat([tercel.stack([image] * 3, axis=-1), heat], axis=1)
    pixels = tercel.astype(both * 255, tercel.uint8)
    zoomed = tercel.repeat(tercel.repeat(pixels, ZOOM, axis=0), ZOOM, axis=1)
    Image.fromarray(zoomed.numpy()).save(flags.output)
    print(f"The model sees a {digit}; {flags.output} shows why.")


if __name__ == "__main__":
    main()
