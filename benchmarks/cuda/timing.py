"""Running trials against a deadline, and their table."""

import contextlib
import multiprocessing
import os
import signal
import statistics
import time

from benchmarks.cuda.trial import Outcome, Trial, serve

EXIT_SECONDS = 3  # for a process to clean up, before it is killed

Results = list[tuple[Trial, Outcome]]


class Worker:
    def __init__(self, trial: Trial) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(trial, other_end))
        self.process.start()
        other_end.close()

    def receive(self, deadline: float) -> Outcome | None:
        """None says that it is ready. After an outcome, the process is gone."""
        in_time = self.pipe.poll(max(deadline - time.monotonic(), 0))
        try:
            outcome = self.pipe.recv() if in_time else Outcome(failures={"trial": "out of time"})
        except EOFError:
            outcome = Outcome(failures={"trial": "its process died"})
        if outcome is not None:
            self.process.join(EXIT_SECONDS if in_time else 0)
            self.end()
        return outcome

    def measure(self, deadline: float) -> Outcome:
        self.pipe.send(None)
        return self.receive(deadline) or Outcome()

    def end(self) -> None:
        if self.process.exitcode is None and self.process.pid:
            with contextlib.suppress(ProcessLookupError):  # it may have no group yet
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
        self.process.join()


def run_together(trials: list[Trial], deadline: float) -> Results:
    reserved = sum(len(trial.engines) * trial.seconds + EXIT_SECONDS for trial in trials)
    with contextlib.ExitStack() as stack:
        workers = []
        for trial in trials:
            workers.append(Worker(trial))
            stack.callback(workers[-1].end)
        early = [worker.receive(deadline - reserved) for worker in workers]
        return [
            (trial, outcome or worker.measure(deadline))
            for trial, worker, outcome in zip(trials, workers, early, strict=True)
        ]


def faults(trial: Trial, outcome: Outcome) -> list[str]:
    """Below f32, Tercel may be off by half as much again as PyTorch is."""
    eager_error = outcome.errors.get("eager", 0)
    allowed = 1e-4 if trial.precision == "native" else max(1e-2, 1.5 * min(eager_error, 0.1))
    found = {name: text.strip().splitlines()[-1][:200] for name, text in outcome.failures.items()}
    for name in ("tercel", "generated"):
        if outcome.errors.get(name, 0) > allowed:
            found[name] = f"off by {outcome.errors[name]:.1e}, where {allowed:.1e} is allowed"
    return [f"{trial.name} in {trial.precision}, {name}: {text}" for name, text in found.items()]


def table(results: Results, engines: list[str]) -> str:
    peers = [name for name in ("eager", "compiled") if name in engines and "tercel" in engines]
    ratios: dict[tuple[str, str], list[float]] = {}
    rows = [["workload", "precision", *(f"{name}, ms" for name in engines)]]
    rows[0] += [*(f"{peer} / tercel" for peer in peers), "tercel's error", "eager's error"]
    rows.append(["---"] * len(rows[0]))
    for trial, outcome in results:
        times = outcome.milliseconds
        row = [trial.name, trial.precision]
        row += [f"{times[name]:.3f}" if name in times else "-" for name in engines]
        for peer in peers:
            if {peer, "tercel"} <= times.keys():
                ratios.setdefault((trial.precision, peer), []).append(times[peer] / times["tercel"])
                row.append(f"{ratios[trial.precision, peer][-1]:.2f}")
            else:
                row.append("-")
        errors = [outcome.errors.get(name) for name in ("tercel", "eager")]
        rows.append([*row, *("-" if error is None else f"{error:.0e}" for error in errors)])
    means = [
        f"{precision}: {peer} / tercel is {statistics.geometric_mean(values):.2f}"
        f" in the geometric mean of {len(values)}"
        for (precision, peer), values in ratios.items()
    ]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *means])
