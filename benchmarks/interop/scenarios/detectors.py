"""torchvision's detectors, with resizing, decoding and non-maximum suppression in the graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.interop.scenario import Job, Scenario, Stage

SIZES = [(480, 640), (375, 500), (640, 427), (360, 640), (500, 500)]
# Further down, the scores of seeded weights lie so close that rounding decides their order.
REPORTED = 10


def picture(height: int, width: int, seed: int) -> Any:
    """Coloured rectangles on noise."""
    random = np.random.default_rng([seed, height, width])
    pixels = random.random((3, height, width), np.float32)
    for _ in range(30):
        top, left = random.integers(0, [height, width])
        down, across = random.integers(20, 200, 2)
        patch = pixels[:, top : top + down, left : left + across]
        patch[...] = 0.2 * patch + 0.8 * random.random((3, 1, 1))
    return pixels


class Detector(Scenario):
    tolerance = 1e-3

    def __init__(self, name: str, network: str, classifier: str) -> None:
        self.name, self.network, self.classifier = name, network, classifier

    def make_files(self, folder: Path) -> None:
        import torch
        import torchvision

        from benchmarks.models.export import condition

        torch.manual_seed(0)
        network = torchvision.models.get_model(self.network, weights=None, weights_backbone=None)
        network.requires_grad_(False).eval()
        example = torch.from_numpy(picture(*SIZES[0], seed=0))
        condition(network.backbone, (network.transform([example])[0].tensors,))

        # Seeded weights score all places alike. This goes into the graph, and makes the scores like
        # trained ones: most places are background, and a few stand far out.
        def spread_out(_layer: Any, _inputs: Any, logits: Any) -> Any:
            spread = (logits - logits.mean(-2, keepdim=True)) / logits.std(-2).mean()
            return 1.5 * spread + 9 * (torch.arange(logits.shape[-1]) == 0)

        network.get_submodule(self.classifier).register_forward_hook(spread_out)
        torch.onnx.export(
            network,
            ([example],),
            folder / "model.onnx",
            dynamo=False,
            opset_version=17,
            input_names=["picture"],
            dynamic_axes={"picture": {1: "height", 2: "width"}},
        )

    def inputs(self, folder: Path) -> Sequence[Any]:
        return [picture(*size, seed=1) for size in SIZES]

    def start(self, stage: Stage) -> Job:
        session = stage.runtime.InferenceSession(str(stage.folder / "model.onnx"))

        def detect(pixels: Any) -> Any:
            columns = session.run(None, {"picture": pixels})
            if len(columns[0]) < REPORTED:
                raise ValueError(f"{self.name} found only {len(columns[0])} objects")
            return [column[:REPORTED] for column in columns]

        return detect


SCENARIOS = [
    Detector("ssdlite", "ssdlite320_mobilenet_v3_large", "head.classification_head"),
    Detector(
        "faster-rcnn", "fasterrcnn_mobilenet_v3_large_320_fpn", "roi_heads.box_predictor.cls_score"
    ),
]
