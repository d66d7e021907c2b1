"""The form of a run's JSON, and the ratios that follow from it."""

from typing import Literal, TypedDict

Figure = Literal["latency", "first_result", "memory"]

# The peers that read ONNX and run every workload. MNN has a ratio of its own.
PEERS = ("onnxruntime", "openvino")
# MNN can err by over 1e-4 in f32. It is there for its speed, so that does not rule it out.
MNN_ERROR_LIMIT = 1e-3
# Under a megabyte, a difference in resident memory is the allocator's noise.
RESOLUTION: dict[Figure, float] = {"latency": 0, "first_result": 0, "memory": 1e6}


class Ceilings(TypedDict):
    flops_per_second: float
    bytes_per_second: float


class Floor(TypedDict):
    flops: int
    weight_bytes: int
    seconds: float
    bound: Literal["compute", "memory"]


class Measurement(TypedDict):
    """Medians over the rounds, in seconds and bytes, and the worst relative error."""

    latency: float
    first_result: float
    memory: float
    error: float


class Comparison(TypedDict):
    name: str
    engines: dict[str, Measurement]
    failures: dict[str, str]  # the engines that gave no result, and why
    error_limit: float
    floor: Floor | None


class Results(TypedDict):
    processor: str
    threads: int
    precision: str
    versions: dict[str, str]
    ceilings: Ceilings
    workloads: list[Comparison]


def is_right(comparison: Comparison, engine: str) -> bool:
    measurement = comparison["engines"].get(engine)
    limit = max(comparison["error_limit"], MNN_ERROR_LIMIT if engine == "mnn" else 0)
    return measurement is not None and measurement["error"] <= limit


def ratio(comparison: Comparison, figure: Figure, peers: tuple[str, ...] = PEERS) -> float | None:
    """The best peer's figure over Tercel's. Only right results count."""
    figures = {
        engine: max(measurement[figure], RESOLUTION[figure])
        for engine, measurement in comparison["engines"].items()
        if is_right(comparison, engine)
    }
    theirs = [figures[peer] for peer in peers if peer in figures]
    return min(theirs) / figures["tercel"] if theirs and "tercel" in figures else None
