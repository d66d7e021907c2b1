"""ONNX Runtime behind KServe's model server, in one process.

`kserve.ModelServer` listens on every address, so this starts its two servers itself, on loopback.
All logging is off. KServe batches only in a sidecar, for its older protocol, so the model does.
"""

import argparse
import asyncio
import gc
import logging
import socket
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import kserve
import numpy as np
import onnxruntime
import uvicorn
import uvloop
from kserve.protocol.grpc import grpc_predict_v2_pb2_grpc as services
from kserve.protocol.grpc.servicer import InferenceServicer
from kserve.protocol.rest.server import RESTServer

from benchmarks.workload import Arrays

LONGEST_WAIT = 0.001


class Model(kserve.Model):
    def __init__(self, path: Path, threads: int, batch: int) -> None:
        super().__init__(path.stem)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.output = self.session.get_outputs()[0].name
        self.batch = batch
        self.waiting: asyncio.Queue[tuple[Arrays, asyncio.Future[np.ndarray]]] = asyncio.Queue()
        # With a thread of its own, a batch runs while the next one's requests are read.
        self.executor = ThreadPoolExecutor(1) if threads > 1 else None
        self.ready = True

    def run(self, inputs: Arrays) -> np.ndarray:
        return np.asarray(self.session.run(None, inputs)[0])

    async def run_batches(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            batch = [await self.waiting.get()]
            if 1 + self.waiting.qsize() < self.batch:
                await asyncio.sleep(LONGEST_WAIT)
            while len(batch) < self.batch and not self.waiting.empty():
                batch.append(self.waiting.get_nowait())
            inputs = {name: np.concatenate([x[name] for x, _ in batch]) for name in batch[0][0]}
            if self.executor:
                rows = await loop.run_in_executor(self.executor, self.run, inputs)
            else:
                rows = self.run(inputs)
            for (_, result), row in zip(batch, rows, strict=True):
                if not result.cancelled():
                    result.set_result(row[np.newaxis])

    async def predict(
        self, payload: kserve.InferRequest, _headers: object = None
    ) -> kserve.InferResponse:
        inputs = {tensor.name: tensor.as_numpy() for tensor in payload.inputs}
        if self.batch > 1:
            result = asyncio.get_running_loop().create_future()
            self.waiting.put_nowait((inputs, result))
            array = await result
        else:
            array = self.run(inputs)
        output = kserve.InferOutput(self.output, list(array.shape), "FP32", array)
        # Over gRPC an array goes as raw contents in any case, and KServe fails on it if asked to.
        binary = payload.use_binary_outputs and not payload.from_grpc
        return kserve.InferResponse(payload.id, self.name, [output], use_binary_outputs=binary)


async def serve(model: Model) -> None:
    server = kserve.ModelServer()
    server.register_model(model)
    parts = server.dataplane, server.model_repository_extension

    rpc = grpc.aio.server()
    services.add_GRPCInferenceServiceServicer_to_server(InferenceServicer(*parts), rpc)
    grpc_port = rpc.add_insecure_port("127.0.0.1:0")
    await rpc.start()

    rest = RESTServer("kserve.model_server:app", *parts, http_port=0)
    rest.create_application()
    listener = socket.create_server(("127.0.0.1", 0))
    gc.freeze()  # or a collection goes through all that was imported, which takes 100 ms
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}")
    print(f"listening on grpc://127.0.0.1:{grpc_port}\nready", flush=True)
    await asyncio.gather(uvicorn.Server(rest.config).serve([listener]), model.run_batches())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batch", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    onnxruntime.disable_telemetry_events()
    model = Model(arguments.model, arguments.threads, arguments.batch)
    model.enable_latency_logging = False
    uvloop.run(serve(model))


if __name__ == "__main__":
    main()
