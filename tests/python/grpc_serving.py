"""Talks gRPC to a `serving.Server`, through tritonclient or in messages of its making."""

import grpc
import numpy as np
import tritonclient.grpc as triton
from serving import PATIENCE
from tritonclient.grpc import service_pb2 as messages
from tritonclient.utils import np_to_triton_dtype

SERVICE = "/inference.GRPCInferenceService/"
# A connection for each channel, and no proxy.
OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


def client_of(server):
    options = [*OPTIONS, ("grpc.max_receive_message_length", -1)]
    return triton.InferenceServerClient(server.grpc, channel_args=options)


def channel_to(server):
    return grpc.insecure_channel(server.grpc, OPTIONS)


def inputs_of(**arrays):
    return [
        triton.InferInput(name, x.shape, np_to_triton_dtype(x.dtype)).set_data_from_numpy(x)
        for name, x in arrays.items()
    ]


def outputs_of(result):
    return {output.name: result.as_numpy(output.name) for output in result.get_response().outputs}


def raw_request(model, **arrays):
    arrays = {name: np.asarray(x) for name, x in arrays.items()}
    return messages.ModelInferRequest(
        model_name=model,
        inputs=[
            {"name": name, "datatype": np_to_triton_dtype(x.dtype), "shape": x.shape}
            for name, x in arrays.items()
        ],
        raw_input_contents=[x.tobytes() for x in arrays.values()],
    )


def start_call(channel, request, method="ModelInfer", timeout=PATIENCE, **options):
    """`request` is a message, or any bytes."""
    data = request if isinstance(request, bytes) else request.SerializeToString()
    return channel.unary_unary(SERVICE + method).future(data, timeout=timeout, **options)


def answer_of(call):
    return outputs_of(triton.InferResult(messages.ModelInferResponse.FromString(call.result())))


def status_of(call):
    return call.code().name, call.details()
