"""A guest that passes each call on to the host, so that a test can choose any arguments."""

import struct

import numpy as np
import wasmtime

from tercel import wasi_nn

SUCCESS, INVALID_ARGUMENT, INVALID_ENCODING, MISSING_MEMORY, BUSY = range(5)
RUNTIME_ERROR, UNSUPPORTED_OPERATION, TOO_LARGE, NOT_FOUND = range(5, 9)
OPENVINO, ONNX, TENSORFLOW, PYTORCH, TFLITE, AUTODETECT = range(6)
CPU, GPU, TPU, AUTO = range(4)
TYPES = ["float16", "float32", "float64", "uint8", "int32", "int64"]
PARAMETER_COUNTS = {
    "load": 5,
    "load_by_name": 3,
    "load_by_name_with_config": 5,
    "unload": 1,
    "init_execution_context": 2,
    "finalize_execution_context": 1,
    "set_input": 3,
    "compute": 1,
    "get_output": 5,
}
MEMORY_BYTES = 64 << 20
RESULT = 1  # nothing needs to be aligned

CONFIG = wasmtime.Config()
CONFIG.shared_memory = True
ENGINE = wasmtime.Engine(CONFIG)


def forwarding_module(memory=f'(memory (export "memory") {MEMORY_BYTES >> 16})'):
    imports, functions = [], []
    for name, count in PARAMETER_COUNTS.items():
        signature = f"(param{' i32' * count}) (result i32)"
        imports.append(f'(import "wasi_ephemeral_nn" "{name}" (func ${name} {signature}))')
        arguments = " ".join(f"local.get {i}" for i in range(count))
        functions.append(f'(func (export "{name}") {signature} {arguments} call ${name})')
    return wasmtime.Module(ENGINE, f"(module {' '.join(imports + functions)} {memory})")


MODULE = forwarding_module()


class Guest:
    """Methods that are named after an import give its errno."""

    def __init__(self, linker=None, module=MODULE, **options):
        self.log = []
        if linker is None:
            linker = wasmtime.Linker(ENGINE)
            wasi_nn.add_to_linker(linker, **{"log": self.log.append, **options})
        self.linker, self.store, self.free = linker, wasmtime.Store(ENGINE), RESULT + 4
        self.exports = linker.instantiate(self.store, module).exports(self.store)

    def call(self, name, *arguments):
        return self.exports[name](self.store, *np.uint32(arguments).view(np.int32).tolist())

    def put(self, data):
        """Gives a pointer and a length."""
        start, self.free = self.free, self.free + len(data)
        self.exports["memory"].write(self.store, data, start)
        return start, len(data)

    def read(self, start, size):
        return bytes(self.exports["memory"].read(self.store, start, start + size))

    @property
    def result(self):
        return int.from_bytes(self.read(RESULT, 4), "little")

    def load(self, *blobs, encoding=AUTODETECT, target=CPU):
        pointer, _ = self.put(np.uint32([self.put(blob) for blob in blobs]).tobytes())
        return self.call("load", pointer, len(blobs), encoding, target, RESULT)

    def load_by_name(self, name):
        return self.call("load_by_name", *self.put(name), RESULT)

    def init_execution_context(self, graph):
        return self.call("init_execution_context", graph, RESULT)

    def set_input(self, context, array, index=0, shape=None, type_number=None):
        shape = array.shape if shape is None else shape
        number = TYPES.index(array.dtype.name) if type_number is None else type_number
        dimensions, _ = self.put(np.uint32(shape).tobytes())
        fields = dimensions, len(shape), number, b"\xff" * 3, *self.put(array.tobytes())
        return self.call("set_input", context, index, self.put(struct.pack("IIB3sII", *fields))[0])

    def compute(self, context):
        return self.call("compute", context)

    def get_output(self, context, index=0, capacity=1 << 20):
        return self.call("get_output", context, index, self.free, capacity, RESULT)

    def context_of(self, model=None, name=None):
        assert (self.load_by_name(name) if name else self.load(model)) == SUCCESS, self.log
        assert self.init_execution_context(self.result) == SUCCESS, self.log
        return self.result

    def output(self, context, dtype="float32", index=0):
        """Computes, and gives the elements as a list."""
        assert (self.compute(context), self.get_output(context, index)) == (0, 0), self.log
        return np.frombuffer(self.read(self.free, self.result), dtype).tolist()
