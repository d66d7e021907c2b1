"""Batch prediction with Ray Data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import ray

import tercel
from tercel._errors import error
from tercel.ray import _worker
from tercel.ray._columns import Columns
from tercel.ray._inputs import Array, row_count


class Predictor:
    """A class for `Dataset.map_batches`, which runs a model on batches of NumPy arrays.

    Its arguments are those of `predict`.
    """

    def __init__(
        self,
        model: _worker.Source,
        *,
        inputs: Mapping[str, str | Sequence[str]] | None = None,
        outputs: Mapping[str, str] | Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        _worker.check(model, options)
        loaded = _worker.model_of(model)
        self._columns = Columns(loaded, inputs, outputs, keep)
        group = f"{loaded.name}/{loaded.summary()['weight_bytes']}"
        self.session = _worker.prepare(loaded, options, group)

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        inputs = self._columns.to_inputs(batch)
        rows = len(next(iter(inputs.values())))
        if rows == 0:
            return {}
        step = self._columns.fixed_rows or rows
        parts = [self._run(inputs, first, step) for first in range(0, rows, step)]
        results = {
            name: (np.concatenate([part[name] for part in parts]) if parts[1:] else result)[:rows]
            for name, result in parts[0].items()
        }
        return self._columns.to_batch(results, batch)

    def _run(self, inputs: dict[str, Array], first: int, rows: int) -> dict[str, Array]:
        part = {name: _filled(x[first : first + rows], rows) for name, x in inputs.items()}
        results = _worker.run(self.session, part, self._columns.wanted)
        for name, result in results.items():
            if row_count(result) != rows:
                raise error(
                    "bad_input",
                    f'output "{name}" is of shape {list(np.shape(result))} for a batch of {rows} '
                    "rows, so it cannot be a column; leave it out of `outputs`",
                )
        return {name: _as_column(result) for name, result in results.items()}


def _filled(x: Array, rows: int) -> Array:
    """Repeats the last row, which unlike zeros is sure to be a valid input."""
    return x if len(x) == rows else x.take(range(rows), axis=0, mode="clip")


def _as_column(result: Array | list[Any]) -> Array:
    if isinstance(result, np.ndarray):
        return result
    column = np.empty(len(result), object)
    for row, item in enumerate(result):
        # A map becomes one of Arrow's structs, whose keys are text.
        column[row] = {str(key): x for key, x in item.items()} if isinstance(item, dict) else item
    return column


def predict(
    dataset: "ray.data.Dataset",
    model: _worker.Source,
    *,
    inputs: Mapping[str, str | Sequence[str]] | None = None,
    outputs: Mapping[str, str] | Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
    batch_size: int = 64,
    workers: int | tuple[int, int] | None = None,
    num_cpus: float = 1,
    **remote_args: Any,  # noqa: ANN401
) -> "ray.data.Dataset":
    """The dataset with the model's outputs as columns. It is lazy, as `map_batches` is.

    model: a `tercel.Model`, which Ray carries to the nodes, or a path that every node can read.
    inputs: maps an input to its column, or to several that are stacked along the second axis. An
        input that is not listed takes the column of its own name.
    outputs: the outputs to give, or a map from them to the names of their columns. By default, all.
    keep: the columns to pass through. By default, those that feed no input.
    options: keywords for `Model.prepare`.
    workers: how many actors, or the least and the most. By default, as many as the cluster fits.
    num_cpus: for each actor, and so its count of threads.
    remote_args: further keywords for `map_batches`, such as `num_gpus`.
    """
    _worker.check(model, options)
    if isinstance(model, tercel.Model):
        Columns(model, inputs, outputs, keep)  # so that a wrong name fails here, not in an actor
    least, most = (workers, workers) if isinstance(workers, int) else workers or (1, None)
    settings = {"inputs": inputs, "outputs": outputs, "keep": keep, "options": options}
    return dataset.map_batches(
        Predictor,
        fn_constructor_args=(_worker.for_workers(model),),
        fn_constructor_kwargs=settings,
        batch_size=batch_size,
        batch_format="numpy",
        zero_copy_batch=True,
        compute=ray.data.ActorPoolStrategy(min_size=least, max_size=most),
        num_cpus=num_cpus,
        **remote_args,
    )
