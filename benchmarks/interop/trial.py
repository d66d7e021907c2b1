"""One engine's turn at one scenario, in a process of its own."""

import importlib
import statistics
from dataclasses import dataclass
from time import perf_counter
from types import ModuleType
from typing import Any

from benchmarks.interop.scenario import Scenario, Stage
from benchmarks.process import in_new_process
from benchmarks.workload import written_whole


@dataclass
class Times:
    """In seconds. A pass runs the job on each input once."""

    load: float
    first_pass: float  # in which every size is new
    later_pass: float  # the median


class Sessions:
    """Gives every session the same threads, and times their making, even inside a library."""

    def __init__(self, engine: str, threads: int) -> None:
        if engine == "tercel":
            importlib.import_module("tercel.ort").install()
        self.runtime: ModuleType = importlib.import_module("onnxruntime")
        self.runtime.set_default_logger_severity(3)
        self.seconds = 0.0
        make = self.runtime.InferenceSession.__init__

        def make_alike(
            session: Any, path_or_bytes: Any, sess_options: Any = None, *args: Any, **kwargs: Any
        ) -> None:
            options = sess_options or self.runtime.SessionOptions()
            options.intra_op_num_threads = options.intra_op_num_threads or threads
            began = perf_counter()
            make(session, path_or_bytes, options, *args, **kwargs)
            self.seconds += perf_counter() - began

        self.runtime.InferenceSession.__init__ = make_alike


def ensure_files(scenario: Scenario) -> None:
    if not scenario.folder.exists():
        with written_whole(scenario.folder) as folder:
            in_new_process(scenario.make_files, folder)


def results_of(scenario: Scenario, engine: str, threads: int) -> list[Any]:
    job = scenario.start(Stage(Sessions(engine, threads).runtime, scenario.folder, True))
    return [job(each) for each in scenario.inputs(scenario.folder)]


def times_of(scenario: Scenario, engine: str, threads: int, seconds: float) -> Times:
    sessions = Sessions(engine, threads)
    inputs = scenario.inputs(scenario.folder)
    job = scenario.start(Stage(sessions.runtime, scenario.folder, False))
    load = sessions.seconds  # a session that the job makes is part of its pass

    def one_pass() -> float:
        began = perf_counter()
        for each in inputs:
            job(each)
        return perf_counter() - began

    first, later = one_pass(), [one_pass()]
    while sum(later) < seconds:
        later.append(one_pass())
    return Times(load, first, statistics.median(later))
