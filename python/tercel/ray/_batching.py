"""Several callers' requests in one run."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

import tercel
from tercel._errors import error
from tercel.ray._inputs import Array, row_count

Request: TypeAlias = dict[str, Any]
Answer: TypeAlias = dict[str, Any] | Exception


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
    that. So each kind of request also runs alone at first, and is joined only once the two ways
    have agreed on `trials` batches of differing requests.
    """

    trials = 3

    def __init__(self, model: tercel.Model, run: Callable[[Request], dict[str, Any]]) -> None:
        expect_batchable(model)
        self._required = {info.name for info in model.inputs}
        self._run = run
        self._agreements: defaultdict[object, int] = defaultdict(int)
        self._mixes_rows = False

    def rows_of(self, request: Request) -> int | None:
        """None for a request that runs alone. An optional input is a setting, and has no rows."""
        if self._mixes_rows or request.keys() != self._required:
            return None
        counts = {row_count(x) for x in request.values()}
        return (counts.pop() or None) if len(counts) == 1 else None

    def run(self, requests: Sequence[Request]) -> list[Answer]:
        """Each request has `rows_of`. An error is the answer of the request that caused it."""
        kinds = defaultdict(list)
        for index, request in enumerate(requests):
            kinds[frozenset((name, x.shape[1:]) for name, x in request.items())].append(index)
        answers: dict[int, Answer] = {}
        for kind, indices in kinds.items():
            answers |= zip(
                indices, self._run_alike(kind, [requests[i] for i in indices]), strict=True
            )
        return [answers[index] for index in range(len(requests))]

    def _run_alike(self, kind: object, requests: list[Request]) -> Sequence[Answer]:
        joined = self._run_joined(requests) if requests[1:] and not self._mixes_rows else None
        if joined and self._agreements[kind] >= self.trials:
            return joined
        alone = [self._run_alone(request) for request in requests]
        if joined and not all(map(_agree, joined, alone)):
            self._mixes_rows = True
            warnings.warn(
                "the model's results change with the batch, so requests run alone", stacklevel=1
            )
        elif joined and not _agree(requests[0], requests[1]):
            self._agreements[kind] += 1
        return alone

    def _run_alone(self, request: Request) -> Answer:
        try:
            return self._run(request)
        except Exception as failure:
            return failure

    def _run_joined(self, requests: list[Request]) -> list[dict[str, Array]] | None:
        """None if the run fails, or an output lacks a row for each row."""
        ends = np.cumsum([0, *(len(next(iter(request.values()))) for request in requests)])
        results = self._run_alone(
            {name: np.concatenate([each[name] for each in requests]) for name in self._required}
        )
        if isinstance(results, Exception) or any(
            not isinstance(y, np.ndarray) or row_count(y) != ends[-1] for y in results.values()
        ):
            return None
        # Copies, since the base of a view holds the others' rows.
        return [{name: y[a:b].copy() for name, y in results.items()} for a, b in pairwise(ends)]


def _agree(ours: dict[str, Array], theirs: Answer) -> bool:
    return isinstance(theirs, dict) and all(_is_close(ours[name], theirs[name]) for name in ours)


def _is_close(x: Array, y: Array) -> bool:
    """But for the rounding of sums, which are grouped by the size of the batch."""
    if x.shape != y.shape or "float" not in x.dtype.name:
        return np.array_equal(x, y)
    tolerance = 1e-4 if x.itemsize > 2 else 1e-2
    x, y = x.astype(np.float64), y.astype(np.float64)
    scale = np.abs(y[np.isfinite(y)]).max(initial=0)
    return np.allclose(x, y, rtol=0, atol=tolerance * scale, equal_nan=True)
