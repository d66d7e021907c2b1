"""Online prediction with Ray Serve."""

import uuid
from collections.abc import Mapping
from typing import Any

import ray

import tercel
from tercel._errors import error
from tercel.ray import _worker
from tercel.ray._batching import expect_batchable


def deployment(
    model: _worker.Source,
    *,
    options: Mapping[str, Any] | None = None,
    max_batch_size: int = 1,
    max_wait: float = 0.002,
    max_request_bytes: int = 64 << 20,
    num_cpus: float = 1,
    **settings: Any,  # noqa: ANN401
) -> "ray.serve.Application":
    """An application for `serve.run`, or for another deployment to bind.

    A handle takes and gives dicts, as `Session.run` does. Over HTTP, POST the same as JSON.

    model: a `tercel.Model`, which Ray carries to the nodes for as long as this process lives, or a
        path that every node can read.
    options: keywords for `Model.prepare`.
    max_batch_size: the most rows of different callers to join in one run.
    max_wait: the seconds that a request waits for others to join it.
    max_request_bytes: the longest body of an HTTP request.
    num_cpus: for each replica, and so its count of threads.
    settings: keywords for `serve.deployment`, such as `num_replicas`.
    """
    # Ray Data can be installed without Serve.
    from ray import serve  # noqa: PLC0415

    from tercel.ray._replica import Replica  # noqa: PLC0415

    _worker.check(model, options)
    if max_batch_size < 1 or max_wait < 0:
        raise error("bad_input", "max_batch_size must be at least 1, and max_wait at least 0")
    if max_batch_size > 1 and isinstance(model, tercel.Model):
        expect_batchable(model)
    # One batch runs while the next one gathers.
    settings.setdefault("max_ongoing_requests", max(8, 2 * max_batch_size))
    settings.setdefault("name", "Tercel")
    actor = {"num_cpus": num_cpus, **settings.pop("ray_actor_options", {})}
    return serve.deployment(Replica, ray_actor_options=actor, **settings).bind(
        _worker.for_workers(model),
        options,
        # A group of its own, so that its memory goes when a newer deployment replaces it.
        group=uuid.uuid4().hex,
        max_batch_size=max_batch_size,
        max_wait=max_wait,
        max_request_bytes=max_request_bytes,
    )
