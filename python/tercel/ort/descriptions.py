"""What a session says of its model, in ONNX Runtime's terms."""

from collections.abc import Mapping
from dataclasses import dataclass

import tercel
from tercel.ort.element_types import element_type_of, tensor_type


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def type_of(info: tercel.ValueInfo) -> str:
    """Such as "tensor(float)" or "seq(map(int64,tensor(float)))"."""
    label = tensor_type(info.dtype)
    if info.key_dtype is not None:
        label = f"map({element_type_of(info.key_dtype).name},{label})"
    if info.kind in ("sequence", "sequence_of_maps"):
        label = f"seq({label})"
    return f"optional({label})" if info.may_be_absent else label


def node_arg(info: tercel.ValueInfo, extents: Mapping[str, int]) -> NodeArg:
    """`extents` fixes axes by name. A shape that is unknown, or not a tensor's, is empty."""
    axes = (info.shape if info.kind == "tensor" else None) or ()
    shape = [extents.get(axis, axis) if isinstance(axis, str) else axis for axis in axes]
    return NodeArg(info.name, type_of(info), shape)


def model_metadata(model: tercel.Model) -> ModelMetadata:
    metadata = model.metadata
    return ModelMetadata(
        producer_name=metadata["producer"],
        graph_name=metadata["name"],
        domain=metadata["domain"],
        description=metadata["description"],
        graph_description=metadata["graph_description"],
        version=metadata["version"],
        custom_metadata_map=metadata["properties"],
    )
