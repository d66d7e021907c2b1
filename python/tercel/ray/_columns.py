"""Which columns of a batch feed a model, and which come out."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

import tercel
from tercel._errors import error
from tercel.ray._inputs import Array, as_input, inputs_of, listed


class Columns:
    """The arguments of `predict` that name columns, checked against a model."""

    def __init__(
        self,
        model: tercel.Model,
        inputs: Mapping[str, str | Sequence[str]] | None,
        outputs: Mapping[str, str] | Sequence[str] | None,
        keep: Sequence[str] | None,
    ) -> None:
        self._infos = inputs_of(model)
        _expect(inputs or (), self._infos, "the model has no input")
        self._sources = {info.name: [info.name] for info in model.inputs}
        self._sources |= {name: _names(columns) for name, columns in (inputs or {}).items()}
        if not self._sources or not all(self._sources.values()):
            raise error("bad_input", "a prediction needs an input, and a column for each input")

        self.wanted = None if outputs is None else _names(outputs)
        _expect(self.wanted or (), [info.name for info in model.outputs], "the model has no output")
        self._targets = dict(outputs) if isinstance(outputs, Mapping) else {}
        self._keep = None if keep is None else _names(keep)
        #: The size of the batch, if the model takes no other.
        self.fixed_rows = _fixed_rows([self._infos[name] for name in self._sources])

    def to_inputs(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        return {name: self._input(self._infos[name], batch) for name in self._sources}

    def to_batch(self, results: dict[str, Array], given: Mapping[str, Array]) -> dict[str, Array]:
        keep = self._keep
        if keep is None:
            used = {column for columns in self._sources.values() for column in columns}
            keep = [column for column in given if column not in used]
        _expect(keep, given, "there is nothing to keep in a column")
        batch = {column: given[column] for column in keep}
        for name, result in results.items():
            column = self._targets.get(name, name)
            if column in batch:
                raise error(
                    "bad_input",
                    f'output "{name}" would replace the column "{column}"; rename it in `outputs`',
                )
            batch[column] = result
        return batch

    def _input(self, info: tercel.ValueInfo, batch: Mapping[str, Array]) -> Array:
        columns = self._sources[info.name]
        _expect(columns, batch, f'input "{info.name}" finds no column')
        parts = [as_input(batch[column], info, f'column "{column}"') for column in columns]
        if len({part.shape for part in parts}) > 1:
            raise error("bad_input", f"the columns {listed(columns)} differ in shape")
        lacks_axis = info.shape is not None and len(info.shape) == 2 and parts[0].ndim == 1
        return np.stack(parts, axis=1) if parts[1:] or lacks_axis else parts[0]


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _expect(names: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            raise error("bad_input", f'{complaint} "{name}"; there are {listed(known)}')


def _fixed_rows(inputs: list[tercel.ValueInfo]) -> int | None:
    for info in inputs:
        if info.kind != "tensor" or info.shape == ():
            raise error("unsupported", f'input "{info.name}" has no axis of rows to fill')
    fixed = {x.name: x.shape[0] for x in inputs if x.shape and isinstance(x.shape[0], int)}
    if len(set(fixed.values())) > 1:
        raise error("unsupported", f"the inputs' first axes must be the rows, but are {fixed}")
    return next(iter(fixed.values()), None)
