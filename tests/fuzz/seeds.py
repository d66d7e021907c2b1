"""A pytest plug-in that keeps the models and files that the tests make, as seeds for the fuzzers.

TERCEL_FUZZ_SEEDS names a folder, which gets one folder for each target.
"""

import collections
import gzip
import hashlib
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tercel

SEPARATOR = b"\n--part--\n"  # as in parts.h
LARGEST = 100_000  # in bytes, since larger ones are slow
MOST_ALIKE = 5
MOST_ELEMENTS = 12
TARGETS_BY_ENDING = {
    ".npy": "npy",
    ".npz": "npz",
    ".txt": "labels",
    ".safetensors": "safetensors",
    ".pkl": "pickle",
    ".py": "torchscript",
}

kinds_seen = collections.Counter()


def keep(target, *parts):
    seed = SEPARATOR.join(parts)
    if len(seed) <= LARGEST:
        folder = Path(os.environ["TERCEL_FUZZ_SEEDS"]) / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def keep_file(name, contents):
    if contents.startswith(b"Tercel's fork table"):
        keep("fork_table", contents[: contents.rfind(b"\n", 0, -1) + 1])
    elif contents.startswith((b"\x89PNG", b"\xff\xd8")):
        keep("picture", contents)
    elif target := TARGETS_BY_ENDING.get(Path(name).suffix):
        keep(target, contents)


def line_for(value):
    """As model_run.h describes it."""
    array = np.asarray(value[0] if isinstance(value, list) and value else value)
    elements = array.flat[:MOST_ELEMENTS].tolist()
    spelling = {"f": ".3g", "b": "d"}.get(array.dtype.kind, "")
    texts = [format(element, spelling) for element in elements]
    return f"{array.dtype.name} {','.join(map(str, array.shape))} : {','.join(texts)}"


def entries_of(archive):
    """Names and contents in turn."""
    keep("zip", archive)
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        for name in opened.namelist():
            if "debug_pkl" not in name and "sample_inputs" not in name:
                keep_file(name, opened.read(name))
                yield from (name.encode(), opened.read(name))


def keep_model(model, files, inputs):
    kind = model.encoding, *sorted(model.summary()["operators"])
    kinds_seen[kind] += 1
    if kinds_seen[kind] > MOST_ALIKE:
        return
    kinds_seen[model.encoding] += 1
    has_variables = model.encoding == "tensorflow" and len(files) > 1
    if has_variables or kinds_seen[model.encoding] <= MOST_ALIKE:
        keep("files", *files)
    if model.encoding == "pytorch":
        files = list(entries_of(files[0]))
    lines = [line_for(inputs.get(info.name, 0)) for info in model.inputs]
    keep(model.encoding, "\n".join(lines).encode(errors="replace"), *files)


@pytest.fixture(autouse=True)
def recording(request, monkeypatch):
    """A model is kept with the inputs of its first run."""
    load, run = tercel.load, tercel.Session.run
    pending = []

    def recorded_load(source, **options):
        model = load(source, **options)
        parts = source if isinstance(source, list | tuple) else [source]
        paths = [Path(part) for part in parts if isinstance(part, str | Path)]
        if all(path.is_file() and path.stat().st_size < LARGEST for path in paths):
            pending[:] = [(model, [path.read_bytes() for path in paths] or list(map(bytes, parts)))]
        return model

    def recorded_run(session, inputs, **options):
        outputs = run(session, inputs, **options)
        if pending and session.model.encoding == pending[0][0].encoding:
            keep_model(*pending.pop(), inputs)
        return outputs

    monkeypatch.setattr(tercel, "load", recorded_load)
    monkeypatch.setattr(tercel.Session, "run", recorded_run)
    folder = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None
    yield
    for path in folder.rglob("*") if folder else []:
        if path.is_file() and path.stat().st_size < LARGEST:
            keep_file(path.name, path.read_bytes())


def pytest_sessionfinish():
    """The server's tests send their requests through clients' libraries, so these are made here."""

    def field(number, value):
        return bytes([number << 3 | 2, len(value)]) + value

    sender = b"Host: localhost:80\r\nOrigin: http://localhost:80\r\nSec-Fetch-Site: none\r\n"
    elements = {"BOOL": True, "INT8": -1, "UINT64": 1, "FP16": 0.5, "FP32": 1e-3, "BYTES": "\u00e9"}
    for datatype, element in elements.items():
        header = {"name": "x", "datatype": datatype, "shape": [1, 2]}
        request = {"id": "1", "parameters": {"timeout": 1}, "outputs": [{"name": "y"}]}
        body = json.dumps(request | {"inputs": [header | {"data": [[element] * 2]}]}).encode()
        binary = json.dumps({"inputs": [header | {"parameters": {"binary_data_size": 8}}]})
        keep("json", body)
        keep("json", binary.encode(), bytes(8))
        packed = gzip.compress(body, mtime=0)
        for rest in (
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body),
            b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(packed), packed),
            b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body),
        ):
            keep("http", b"POST /v2/models/m/infer HTTP/1.1\r\n" + sender + rest)
        tensor = field(1, b"x") + field(2, datatype.encode()) + field(3, b"\x01\x02")
        keep("grpc", tensor, bytes(8))
        for number in range(1, 9):
            keep("grpc", tensor + field(5, field(number, bytes(8 if number == 6 else 2))))
