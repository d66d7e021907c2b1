"""Small TensorFlow models with TensorFlow's results for them, kept for where it is not installed.

`python tests/python/tensorflow_cases.py` writes the file anew.
"""

import json
import lzma
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np

import tercel

FILE = Path(__file__).parent / "data" / "tensorflow.json.xz"


@dataclass
class Case:
    files: dict  # by their paths in the model's folder
    runs: list  # pairs of inputs and outputs, each by name
    signature: str = ""

    def load(self):
        return tercel.load(list(self.files.values()), signature=self.signature)

    def check(self, model=None):
        model = model or self.load()
        session = model.prepare()
        for inputs, expected in self.runs:
            results = session.run(inputs)
            assert results.keys() == expected.keys()
            for name, x in expected.items():
                assert_same(results[name], x)
        return session


def assert_same(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    if theirs.dtype.kind == "f":
        tolerance = {2: 2e-3, 4: 1e-5, 8: 1e-12}[theirs.dtype.itemsize]
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(ours, theirs)


def encoded(value):
    if isinstance(value, bytes):
        return {"$bytes": value.decode("latin-1")}
    elements = value.tolist() if value.dtype == object else value.tobytes()
    return {"$array": [value.dtype.str, value.shape, elements]}


def decoded(entries):
    if "$bytes" in entries:
        return entries["$bytes"].encode("latin-1")
    if "$array" not in entries:
        return entries
    dtype, shape, elements = entries["$array"]
    return (np.array if dtype == "|O" else np.frombuffer)(elements, dtype).reshape(shape)


def record(cases):
    text = json.dumps({k: asdict(v) for k, v in cases.items()}, default=encoded, ensure_ascii=False)
    FILE.write_bytes(lzma.compress(text.encode()))


@cache
def recorded():
    entries = json.loads(lzma.decompress(FILE.read_bytes()), object_hook=decoded)
    return {name: Case(**fields) for name, fields in entries.items()}
