"""ONNX Runtime's exceptions. Each is also a `tercel.Error`."""

import tercel

__all__ = [
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelRequiresCompilation",
    "NoModel",
    "NoSuchFile",
    "NotFound",
    "NotImplemented",
    "RuntimeException",
]


class Fail(tercel.Error):
    code = "bad_input"


class InvalidArgument(tercel.Error):
    code = "bad_input"


class NoSuchFile(tercel.Error):
    code = "bad_input"


class InvalidProtobuf(tercel.Error):
    code = "invalid_model"


class InvalidGraph(tercel.Error):
    code = "invalid_model"


class NotImplemented(tercel.Error):
    code = "unsupported"


class EPFail(tercel.Error):
    code = "no_device"


class RuntimeException(tercel.Error):
    code = "out_of_memory"


# Programs name these in `except` clauses, but nothing here raises them.
class EngineError(tercel.Error): ...


class ModelLoadCanceled(tercel.Error): ...


class ModelLoaded(tercel.Error): ...


class ModelRequiresCompilation(tercel.Error): ...


class NoModel(tercel.Error): ...


class NotFound(tercel.Error): ...


def translated(error: tercel.Error) -> tercel.Error:
    """The same refusal, in the class that ONNX Runtime has for its kind."""
    classes = (InvalidArgument, InvalidGraph, NotImplemented, EPFail, RuntimeException)
    return next(kind for kind in classes if kind.code == error.code)(*error.args)
