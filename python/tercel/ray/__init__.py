"""Tercel on Ray: a batch predictor for Ray Data, and a deployment for Ray Serve.

predictions = tercel.ray.predict(dataset, model)
handle = ray.serve.run(tercel.ray.deployment(model))

Each worker takes as many threads as Ray grants it CPUs, and those of a node share the weights.
"""

from importlib.util import find_spec as _find_spec

if _find_spec("ray") is None:
    raise ModuleNotFoundError("tercel.ray needs Ray: pip install 'ray[data,serve]'", name="ray")

from tercel.ray._data import Predictor, predict
from tercel.ray._deployment import deployment
from tercel.ray._worker import granted_threads

__all__ = ["Predictor", "deployment", "granted_threads", "predict"]
