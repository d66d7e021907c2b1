"""What each replica of a deployment runs."""

import asyncio
import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

from ray import serve
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

import tercel
from tercel._errors import error
from tercel.ray import _worker
from tercel.ray._batching import Answer, Batcher, Request
from tercel.ray._inputs import as_input, inputs_of

_Result = TypeVar("_Result")


class Replica:
    def __init__(
        self,
        source: _worker.Source,
        options: Mapping[str, Any] | None,
        *,
        group: str,
        max_batch_size: int,
        max_wait: float,
        max_request_bytes: int,
    ) -> None:
        model = _worker.model_of(source)
        self._session = _worker.prepare(model, options, group)
        self._inputs = inputs_of(model)
        self._run = partial(_worker.run, self._session)
        self._max_batch_size = max_batch_size
        self._max_request_bytes = max_request_bytes
        # One run at a time has all the granted CPUs, and the event loop stays free.
        self._runner = ThreadPoolExecutor(1)
        self._batcher = Batcher(model, self._run) if max_batch_size > 1 else None
        if self._batcher:
            self._run_batched.set_max_batch_size(max_batch_size)
            self._run_batched.set_batch_wait_timeout_s(max_wait)

    async def __call__(self, request: HttpRequest | Request) -> Response | dict[str, Any]:
        if isinstance(request, HttpRequest):
            return await self._answer(request)
        return await self._infer(request)

    async def stats(self) -> Mapping[str, object]:
        """Those of this replica's session."""
        return self._session.stats()

    async def _infer(self, given: object) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise error(
                "bad_input", f"a request maps names to inputs, but this is {type(given).__name__}"
            )
        request = {name: self._converted(name, value) for name, value in given.items()}
        rows = self._batcher.rows_of(request) if self._batcher else None
        if rows is None or rows >= self._max_batch_size:
            return await self._in_turn(self._run, request)
        answer: Answer = await self._run_batched((rows, request))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _converted(self, name: str, value: object) -> object:
        """What is not for a tensor input is the session's to take or refuse."""
        info = self._inputs.get(name)
        if info is None or info.kind != "tensor" or (value is None and info.may_be_absent):
            return value
        return as_input(value, info, f'"{name}"')

    # Its limits are set in `__init__`. It gives errors as values, since Serve would hand one that
    # is raised to every caller.
    @serve.batch(max_batch_size=1, batch_size_fn=lambda items: sum(rows for rows, _ in items))
    async def _run_batched(self, items: list[tuple[int, Request]]) -> list[Answer]:
        assert self._batcher is not None
        return await self._in_turn(self._batcher.run, [request for _, request in items])

    async def _in_turn(self, function: Callable[[Any], _Result], argument: object) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._runner, function, argument)

    async def _answer(self, request: HttpRequest) -> Response:
        if request.method != "POST":
            complaint = "POST a JSON object that maps names to inputs"
            return _reply({"error": complaint}, HTTPStatus.METHOD_NOT_ALLOWED, Allow="POST")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._max_request_bytes:
                complaint = f"the body is longer than {self._max_request_bytes} bytes"
                return _reply({"error": complaint}, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        try:
            inputs = json.loads(body)
        except (ValueError, RecursionError) as failure:
            return _reply({"error": f"the body is not JSON: {failure}"}, HTTPStatus.BAD_REQUEST)
        try:
            return _reply(await self._infer(inputs), HTTPStatus.OK)
        except tercel.Error as failure:
            is_callers = failure.code == "bad_input"
            status = HTTPStatus.BAD_REQUEST if is_callers else HTTPStatus.INTERNAL_SERVER_ERROR
            return _reply({"error": str(failure)}, status)


def _reply(content: object, status: HTTPStatus, **headers: str) -> Response:
    text = json.dumps(content, default=lambda array: array.tolist(), separators=(",", ":"))
    return Response(text, status, headers, "application/json")
