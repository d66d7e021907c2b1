"""`share_weights`, between processes that report what the system says of their memory."""

import fcntl
import os
import pickle
import re
import struct
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node
from small_models import declare, model_bytes

import tercel

SIDE = 512
WEIGHT_BYTES = 4 * SIDE * SIDE
X = np.random.default_rng(9).standard_normal((40, SIDE), np.float32)

WORKER = """
import os, pickle, sys, tercel
while sys.stdin.buffer.peek():
    code, names = pickle.load(sys.stdin.buffer)
    globals().update(names, result=None)
    exec(code)
    pickle.dump(result, sys.stdout.buffer)
    sys.stdout.flush()
"""


def weight(seed):
    return np.random.default_rng(seed).standard_normal((SIDE, SIDE), np.float32) / SIDE**0.5


def layers(*seeds):
    names = ["x", *(f"h{seed}" for seed in seeds)]
    nodes = [make_node("MatMul", [names[i], f"w{s}"], [names[i + 1]]) for i, s in enumerate(seeds)]
    ends = [[declare(name, "float32", ["n", SIDE])] for name in ("x", names[-1])]
    return tercel.load(model_bytes(nodes, *ends, **{f"w{s}": weight(s) for s in seeds}))


class Worker:
    def __init__(self, process, group):
        self.process = process
        self.send("tercel.share_weights(group)", group=group)

    def send(self, code, **names):
        pickle.dump((code, names), self.process.stdin)
        self.process.stdin.flush()

    def receive(self):
        return pickle.load(self.process.stdout)

    def do(self, code, **names):
        self.send(code, **names)
        return self.receive()

    def start(self, *seeds, rows=1):
        self.seeds = seeds
        self.send("session = model.prepare(batch=rows); del model", model=layers(*seeds), rows=rows)

    def load(self, *seeds):
        self.start(*seeds)
        self.receive()
        self.check()

    def check(self, code="result = session.run({'x': x})"):
        (result,) = self.do(code, x=X).values()
        expected = np.linalg.multi_dot([X, *map(weight, self.seeds)])
        np.testing.assert_allclose(result, expected, atol=1e-4)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def file(self):
        links = Path(f"/proc/{self.process.pid}/fd").iterdir()
        (link,) = (link for link in links if "tercel-weights" in str(link.readlink()))
        return link

    def mappings(self):
        """The offset and the proportional size of each shared constant."""
        text = Path(f"/proc/{self.process.pid}/smaps").read_text()
        found = re.findall(r"r--s (\w+) .*tercel-weights.*\n(?:.*\n)*?Pss: +(\d+) kB", text)
        return {int(offset, 16): 1024 * int(size) for offset, size in found}

    def address(self):
        links = {str(link.readlink()) for link in Path(f"/proc/{self.process.pid}/fd").iterdir()}
        (address,) = (name for inode, name in sockets() if f"socket:[{inode}]" in links)
        return address

    def weights_in_group(self):
        return round(self.file().stat().st_blocks * 512 / WEIGHT_BYTES, 1)


@pytest.fixture
def workers():
    own_group = uuid.uuid4().hex
    with ExitStack() as stack:

        def start(count, group=own_group):
            started = []
            for _ in range(count):
                command = [sys.executable, "-c", WORKER]
                process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                stack.enter_context(process)
                stack.callback(process.kill)
                started.append(Worker(process, group))
            for worker in started:
                worker.receive()
            return started

        yield start


def sockets():
    return re.findall(r"(\d+) @(tercel-\S+)", Path("/proc/net/unix").read_text())


def test_processes_that_plan_at_once_hold_the_weights_once(workers):
    group = workers(3)
    for worker, rows in zip(group, (1, 7, 40), strict=True):
        worker.start(1, 2, 3, rows=rows)
    for worker in group:
        worker.receive()
    for worker in group:
        worker.check()
        assert sum(worker.mappings().values()) == pytest.approx(WEIGHT_BYTES, rel=0.02)
    assert group[0].weights_in_group() == 3
    assert group[0].file().stat().st_mode & 0o777 == 0o600


def test_only_equal_weights_are_shared_and_each_goes_with_its_last_user(workers):
    first, second = workers(2)
    first.load(1, 2)
    second.load(2, 3)
    assert second.weights_in_group() == 3
    first.do("del session")
    assert second.weights_in_group() == 2
    second.check()

    first.do("tercel.share_weights(None)")
    first.load(2, 4)
    assert first.mappings() == {}
    second.do("del session")
    assert second.weights_in_group() == 0


def test_a_group_outlives_its_founder_and_leaves_nothing_behind(workers):
    (founder,) = workers(1)
    (second,) = workers(1)
    founder.load(1)
    second.load(1)
    address = founder.address()
    founder.kill()
    (third,) = workers(1)
    third.load(1)
    second.check()
    assert list(third.mappings().values()) == pytest.approx([WEIGHT_BYTES / 2], rel=0.02)

    second.kill()
    third.kill()
    assert address not in dict(sockets()).values()
    (newcomer,) = workers(1)
    assert newcomer.weights_in_group() == 0


def test_groups_are_apart(workers):
    (ours,), (theirs,) = workers(1), workers(1, uuid.uuid4().hex)
    ours.load(1)
    assert theirs.weights_in_group() == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a process as another user")
def test_another_user_is_not_admitted(workers):
    (member,), (guest,) = workers(1), workers(1, uuid.uuid4().hex)
    code = """
import socket
os.seteuid(user)
with socket.socket(socket.AF_UNIX) as host:
    host.connect("\\0" + address)
    result = len(socket.recv_fds(host, 1, 2)[1])
"""
    address = member.address()
    assert [guest.do(code, address=address, user=user) for user in (0, 65534)] == [2, 0]


def test_a_constant_that_a_killed_writer_left_half_done_is_never_used(workers):
    (worker,) = workers(1)
    worker.load(1)
    (offset,) = worker.mappings()
    with worker.file().open("r+b", buffering=0) as file:
        half = os.pread(file.fileno(), WEIGHT_BYTES // 2, offset)
        worker.do("del session")
        os.pwrite(file.fileno(), half, offset)
        # As another process would that had just found it, which keeps it from being written again.
        lock = struct.pack("hhqqq", fcntl.F_RDLCK, os.SEEK_SET, offset, 1, 0)
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, lock)
        worker.load(1)
        assert worker.mappings() == {}

    worker.do("del session")
    worker.load(1)
    assert list(worker.mappings()) == [offset]


def test_a_forked_child_keeps_the_weights_that_its_parent_drops(workers):
    (worker,) = workers(1)
    worker.load(1)
    worker.check("""
dropped, done = os.pipe(), os.pipe()
if os.fork() == 0:
    os.read(dropped[0], 1)
    with open(done[1], "wb") as pipe:
        pickle.dump(session.run({"x": x}), pipe)
    os._exit(0)
del session
os.close(done[1])
os.write(dropped[1], b".")
result = pickle.load(open(done[0], "rb"))
""")


def test_a_system_that_allows_no_sharing_says_why():
    script = """
import resource, tercel, uuid
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30))
tercel.share_weights(uuid.uuid4().hex)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b"tercel.Error: cannot share weights under a limit on the size of files" in done.stderr
