"""How a model reaches a worker, and is prepared there."""

import os
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import ray

import tercel
from tercel._errors import error

Source: TypeAlias = tercel.Model | str | os.PathLike[str] | ray.ObjectRef


def granted_threads() -> int | None:
    """The whole CPUs that Ray grants this actor or task, and at least 1. None outside a worker."""
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    if context.worker.mode != ray.WORKER_MODE:
        return None
    # Rounded down, since a run waits for its slowest thread.
    return max(1, int(context.get_assigned_resources().get("CPU", 0)))


def check(source: Source, options: Mapping[str, Any] | None) -> None:
    if not isinstance(source, tercel.Model | str | os.PathLike | ray.ObjectRef):
        raise error(
            "bad_input",
            f"model must be a tercel.Model, its ObjectRef or a path, not {type(source).__name__}",
        )
    if options and options.get("state"):
        raise error("unsupported", "state cannot be carried on Ray, where any worker gets any row")


def for_workers(source: Source) -> Source:
    """Ray copies an object to each node once, and its workers map that copy."""
    return ray.put(source) if isinstance(source, tercel.Model) else source


def model_of(source: Source) -> tercel.Model:
    if isinstance(source, ray.ObjectRef):
        source = ray.get(source)
    return source if isinstance(source, tercel.Model) else tercel.load(source)


def prepare(model: tercel.Model, options: Mapping[str, Any] | None, group: str) -> tercel.Session:
    """Actors of one job that name the same `group` share their packed weights."""
    # A driver or a task's process would keep the group's memory after the actors have gone.
    threads = granted_threads()
    if threads is not None and ray.get_runtime_context().get_actor_id() is not None:
        try:
            tercel.share_weights(f"ray/{ray.get_runtime_context().get_job_id()}/{group}")
        except tercel.Error as refusal:
            warnings.warn(f"this worker holds weights of its own: {refusal}", stacklevel=2)
    settings: dict[str, Any] = {"threads": threads, **(options or {})}
    return model.prepare(**settings)


def run(
    session: tercel.Session, inputs: Mapping[str, Any], only: list[str] | None = None
) -> dict[str, Any]:
    """Starts afresh, so that a model with variables of its own carries nothing between callers."""
    session.reset_state()
    return session.run(inputs, only=only)
