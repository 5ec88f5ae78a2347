"""Processes that hold rows and keys: how they start, and that they end."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import psutil
import pytest

import mpc
from mpc import workers

BUSY_FAMILY = """
import os, signal, sys
import mpc

def spin():
    os.write(1, b"%d\\n" % os.getpid())
    while True:
        pass

def job(party, _):
    if party.index == 0:
        party.executor.submit(spin)
        os.write(1, b"%d\\n" % os.getpid())
        party.hear(int)
    os.write(1, b"%d\\n" % os.getpid())
    sum(range(10**15))  # One call that never lets another thread run.

if sys.argv[1] == "handler":
    caller = os.getpid()
    signal.signal(signal.SIGTERM, lambda *_: os.getpid() == caller and sys.exit(3))
mpc.run_pair(job, 0, 0, key_bits=512, insecure_keys=True, workers=2)
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a party must let its other threads run")
@pytest.mark.parametrize(("how", "mode"), [("SIGKILL", "plain"), ("SIGTERM", "handler")])
def test_parties_and_busy_workers_end_with_the_caller(how, mode):
    command = [sys.executable, "-c", BUSY_FAMILY, mode]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as caller:
        busy = {int(caller.stdout.readline()) for _ in range(3)}
        family = [psutil.Process(caller.pid), *psutil.Process(caller.pid).children(recursive=True)]
        try:
            assert busy < {process.pid for process in family}
            caller.send_signal(getattr(signal, how))
            deadline = time.monotonic() + 15
            while any(map(is_alive, family)) and time.monotonic() < deadline:
                time.sleep(0.1)
            assert not list(filter(is_alive, family))
        finally:
            for process in filter(is_alive, family):
                process.kill()


def test_a_party_does_not_run_the_callers_sigterm_handler(pair):
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        assert pair(lambda *_: signal.getsignal(signal.SIGTERM), 0, 0) == (signal.SIG_DFL, signal.SIG_DFL)
    finally:
        signal.signal(signal.SIGTERM, before)


def test_the_parties_and_their_caller_draw_different_numbers(pair):
    def draw(*_):
        return np.random.random(), random.random()

    draw()
    draws = [*pair(draw, 0, 0), draw()]
    assert len({number for numbers in draws for number in numbers}) == 6


def daemonic(call):
    """What the call gives in a worker of `multiprocessing.Pool`."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(call)


def start_a_pair():
    mpc.run_pair(max, 0, 0)


def use_the_default_pool():
    with workers.pool() as executor:
        return list(workers.spread(executor, abs, [(-1,)]))


def test_a_process_that_may_have_no_children():
    with pytest.raises(ChildProcessError, match="ProcessPoolExecutor"):
        daemonic(start_a_pair)
    assert daemonic(use_the_default_pool) == [1]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("while_answering", [False, True])
def test_a_killed_worker_is_reported(while_answering, tmp_path):
    def die():
        (tmp_path / "died").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    def die_later():
        from multiprocessing.connection import Connection

        def send_half(self, data, send=Connection._send):
            send(self, data[: len(data) // 2])
            die()

        Connection._send = send_half

    with workers.pool(2) as executor:
        for _ in range(2):  # Whether the loss shows in a result, or when more work is handed out.
            with pytest.raises(ChildProcessError, match="worker process was killed"):
                list(workers.spread(executor, die_later if while_answering else die, [()]))
    assert (tmp_path / "died").exists()


def test_workers_are_ended_without_pgrep(monkeypatch, recwarn):
    """loky looks for processes with psutil if it is installed, and else with pgrep."""
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert any(name.startswith("psutil") for name in project["dependencies"])
    monkeypatch.setenv("PATH", "")
    with workers.pool(2) as executor:
        worker = psutil.Process(executor.submit(os.getpid).result())
    assert not is_alive(worker) and not recwarn.list
