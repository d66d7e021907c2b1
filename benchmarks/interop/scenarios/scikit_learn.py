"""Pipelines of scikit-learn, as skl2onnx converts them by default: with labels and dicts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.interop.scenario import Job, Scenario, Stage

NUMBERS = 12
CATEGORIES = 4
BATCHES = [1, 7, 1, 100, 32, 1, 1000, 250, 3, 5000]

Table = dict[str, np.ndarray]


def customers(count: int) -> tuple[Table, np.ndarray]:
    """Numbers with gaps, categories as strings, and a class that depends on both."""
    random = np.random.default_rng(count)
    numbers = random.standard_normal((count, NUMBERS), dtype=np.float32)
    codes = random.integers(6, size=(count, CATEGORIES))
    worth = numbers[:, 0] * numbers[:, 1] + np.sin(2 * numbers[:, 2:6]).sum(1) + codes[:, 0] % 3
    classes = np.digitize(worth + random.normal(0, 0.3, count), [0.2, 1.8])
    numbers[random.random(numbers.shape) < 0.05] = np.nan
    names = np.array(["north", "south", "east", "west", "abroad", "unknown"], object)
    table = {"numbers": numbers, "categories": names[codes]}
    return table, np.array(["low", "middle", "high"])[classes]


def without_ties(labels: np.ndarray, chances: list[dict[str, float]]) -> list[Any]:
    """Blanks the label where classes tie. Tercel gives the first, as scikit-learn does, while the
    rounding of ONNX Runtime's sums may favor either."""
    ranked = np.sort([list(row.values()) for row in chances])
    return [np.where(ranked[:, -1] - ranked[:, -2] < 1e-5, "", labels), chances]


class Pipeline(Scenario):
    """Imputes, scales and one-hot encodes, and then asks an ensemble of trees."""

    def __init__(self, name: str, ensemble: str, **settings: int) -> None:
        self.name = name
        self.ensemble = ensemble
        self.settings = settings

    def make_files(self, folder: Path) -> None:
        from skl2onnx import to_onnx
        from skl2onnx.common.data_types import FloatTensorType, StringTensorType
        from sklearn import compose, ensemble, impute, pipeline, preprocessing

        numeric = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
        one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        features = compose.make_column_transformer(
            (numeric, list(range(NUMBERS))), (one_hot, list(range(NUMBERS, NUMBERS + CATEGORIES)))
        )
        trees = getattr(ensemble, self.ensemble)(random_state=0, **self.settings)
        table, classes = customers(2000)
        fitted = pipeline.make_pipeline(features, trees).fit(np.hstack([*table.values()]), classes)
        types = [
            ("numbers", FloatTensorType([None, NUMBERS])),
            ("categories", StringTensorType([None, CATEGORIES])),
        ]
        model = to_onnx(fitted, initial_types=types)
        (folder / "model.onnx").write_bytes(model.SerializeToString())

    def inputs(self, folder: Path) -> Sequence[Any]:
        return [customers(count)[0] for count in BATCHES]

    def start(self, stage: Stage) -> Job:
        session = stage.runtime.InferenceSession(str(stage.folder / "model.onnx"))
        if stage.is_compared:
            return lambda table: without_ties(*session.run(None, table))
        return lambda table: session.run(None, table)


SCENARIOS = [
    Pipeline("sklearn-forest", "RandomForestClassifier"),
    Pipeline("sklearn-boosting", "GradientBoostingClassifier", max_depth=4, max_features=8),
]
