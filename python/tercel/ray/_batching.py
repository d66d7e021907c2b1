"""Several callers' requests in one run."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

import tercel
from tercel._errors import error
from tercel._native import _obstacle_to_batching
from tercel.ray._inputs import row_count

Request: TypeAlias = dict[str, Any]
Answer: TypeAlias = dict[str, Any] | Exception
Shapes: TypeAlias = tuple[tuple[int, ...], ...]


def expect_batchable(model: tercel.Model) -> None:
    for kind, infos in (("input", model.inputs), ("output", model.outputs)):
        for info in infos:
            is_open = info.shape is None or (info.shape and not isinstance(info.shape[0], int))
            if info.kind not in ("tensor", None) or not is_open:
                raise error(
                    "unsupported",
                    f'the model cannot be batched: {kind} "{info.name}" has no open first axis',
                )


class Batcher:
    """Joins requests along their first axis, and gives each caller what a run alone would.

    A model can mix its rows, as a mean over the batch does, and its declared shapes do not show
    that. So requests are joined only where its graph proves that it does not.
    """

    def __init__(self, model: tercel.Model, run: Callable[[Request], dict[str, Any]]) -> None:
        expect_batchable(model)
        self._model = model
        self._required = [info.name for info in model.inputs]
        self._run = run
        # Callers choose the shapes, so what is kept of them needs a bound.
        self._keeps_rows_apart = lru_cache(maxsize=4096)(self._prove)

    def rows_of(self, request: Request) -> int | None:
        """None for a request that runs alone. An optional input is a setting, and has no rows."""
        if request.keys() != set(self._required):
            return None
        counts = {row_count(x) for x in request.values()}
        return (counts.pop() or None) if len(counts) == 1 else None

    def run(self, requests: Sequence[Request]) -> list[Answer]:
        """Each request has `rows_of`. An error is the answer of the request that caused it."""
        kinds = defaultdict(list)
        for index, request in enumerate(requests):
            kinds[tuple(request[name].shape[1:] for name in self._required)].append(index)
        answers: dict[int, Answer] = {}
        for row_shapes, indices in kinds.items():
            alike = [requests[i] for i in indices]
            joined = self._run_joined(row_shapes, alike) if alike[1:] else None
            answers |= zip(indices, joined or map(self._run_alone, alike), strict=True)
        return [answers[index] for index in range(len(requests))]

    def _prove(self, rows: int, row_shapes: Shapes) -> bool:
        if rows == 1:
            return True
        try:
            obstacle = _obstacle_to_batching(self._model, [(rows, *each) for each in row_shapes])
        except tercel.Error:
            return False  # each request is about to get its own
        if obstacle:
            warnings.warn(f"the model's requests run alone, since {obstacle}", stacklevel=1)
        return not obstacle

    def _run_alone(self, request: Request) -> Answer:
        try:
            return self._run(request)
        except Exception as failure:
            return failure

    def _run_joined(self, row_shapes: Shapes, requests: list[Request]) -> list[Answer] | None:
        """None if there is no proof, or the run fails."""
        counts = [len(request[self._required[0]]) for request in requests]
        if not all(self._keeps_rows_apart(rows, row_shapes) for rows in {*counts, sum(counts)}):
            return None
        # Joining arrays of two types would convert one that a run alone refuses.
        if any(len({each[name].dtype for each in requests}) > 1 for name in self._required):
            return None
        results = self._run_alone(
            {name: np.concatenate([each[name] for each in requests]) for name in self._required}
        )
        if isinstance(results, Exception):
            return None
        # Copies, since the base of a view holds the others' rows.
        ends = pairwise(accumulate(counts, initial=0))
        return [{name: y[a:b].copy() for name, y in results.items()} for a, b in ends]
