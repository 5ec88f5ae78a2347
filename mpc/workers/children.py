"""Starting child processes. Each holds rows and a private key, so none may outlive its parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time

from mpc.errors import WorkerError

_LOOK_SECONDS = 0.5
_PR_SET_PDEATHSIG = 1  # From Linux's prctl.h.


def may_have_children() -> bool:
    return not multiprocessing.current_process().daemon


def check_may_have_children() -> None:
    if not may_have_children():
        raise WorkerError(
            "this call starts processes, which Python forbids in a daemonic process such as a worker of "
            "multiprocessing.Pool: use concurrent.futures.ProcessPoolExecutor, or threads"
        )


def end_with(parent: int) -> None:
    """In a child: leave as soon as the process `parent` has gone, however it ended."""
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def become_party(parent: int) -> None:
    """In a party's process: give up what it must not share with its caller, and end with the caller."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if generator := sys.modules.get("numpy.random"):
        generator.seed()  # Python reseeds its own `random` after a fork, but numpy does not.
    if sys.platform == "linux":
        # A job may stay in one long call of C, where no other thread runs. The kernel needs none.
        # It acts when the parent's *thread* ends, which suits a party but not a worker.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    end_with(parent)


def _watch(parent: int) -> None:
    try:
        if sys.platform == "win32":  # There an orphan keeps its parent's number.
            import psutil

            psutil.Process(parent).wait()
        else:
            while os.getppid() == parent:
                time.sleep(_LOOK_SECONDS)
    finally:
        os._exit(1)
