"""Spreading one party's chunks of work over its own cores or cluster. Workers see its rows and its key."""

import os
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from mpc.errors import WorkerError
from mpc.numbers.fixedpoint import whole
from mpc.workers import children
from mpc.workers.cluster import IDLE_SECONDS, Cluster

T = TypeVar("T")

MAX_WORKERS = 1024
_WORTH_SENDING = 0.25  # Seconds of work below which workers cost more than they save.
_WORTH_STARTING = 3.0  # The same, if they have yet to start and build their tables.
_KILLED = "a worker process was killed, or ran out of memory: try again with fewer workers"


class LocalPool(Executor):
    """Processes that start with the first task, and need no `__main__` guard."""

    def __init__(self, workers: int | None) -> None:
        self.workers = workers
        self.started: Any = None

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if self.started is None:
            import loky

            self.started = loky.ProcessPoolExecutor(
                self.workers,
                timeout=IDLE_SECONDS,
                initializer=children.end_with,
                initargs=(os.getpid(),),
                env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},  # A key's growing tables are no leak.
            )
        try:
            future: Future[T] = self.started.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            raise WorkerError(_KILLED) from None
        return future

    def check(self, future: Future[Any] | None = None) -> None:
        """Make loky notice a worker that died halfway through an answer: it would wait for the rest."""
        processes = list(self.started._processes.values())
        if any(process.exitcode for process in processes):
            for process in processes:
                process.terminate()
            self.started._result_queue._writer.close()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self.started is not None:
            self.check()
            self.started.shutdown(wait, kill_workers=True)


@contextmanager
def pool(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor | None]:
    """An executor on a Dask `scheduler`, or of `workers` processes (one a core if None; none if 1)."""
    if scheduler is not None:
        if workers is not None:
            raise ValueError("give workers or a scheduler, not both")
        with Cluster(scheduler) as cluster:
            yield cluster
        return
    if workers is None and not children.may_have_children():
        workers = 1
    if workers is not None and whole(workers, "workers", 1, MAX_WORKERS) == 1:
        yield None
    else:
        children.check_may_have_children()
        with LocalPool(workers) as executor:
            yield executor


def worthwhile(executor: Executor | None, seconds: float) -> Executor | None:
    """The executor, if a job of about that many seconds gains by it."""
    cold = isinstance(executor, LocalPool) and executor.started is None
    return executor if seconds >= (_WORTH_STARTING if cold else _WORTH_SENDING) else None


def spread(
    executor: Executor | None, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]], ahead: int = 256
) -> Iterator[T]:
    """`function(*task)` for each task, in order and once each, with at most `ahead` under way."""
    if executor is None:
        yield from (function(*task) for task in tasks)
        return
    if isinstance(executor, LocalPool):
        ahead = min(ahead, 3 * (executor.workers or _cores()))
    pending: deque[Future[T]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(_run, secrets.token_hex(16), function, task))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield _result(executor, pending.popleft())
        while pending:
            yield _result(executor, pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def _result(executor: Executor, future: Future[T]) -> T:
    while not wait([future], 1).done:  # In slices, so that the channel can interrupt when the partner dies.
        if isinstance(executor, LocalPool | Cluster):
            executor.check(future)
    try:
        return future.result()
    except CancelledError:
        raise WorkerError("the workers dropped a task: their scheduler has probably stopped") from None
    except Exception as error:
        # Dask's class goes by its name, as Dask need not be installed.
        if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
            raise WorkerError(_KILLED) from error
        raise


def _cores() -> int:
    import loky

    return int(loky.cpu_count())


def _run(nonce: str, function: Callable[..., T], task: tuple[Any, ...]) -> T:
    """The nonce stops an executor that caches by arguments from giving two equal chunks one ciphertext."""
    return function(*task)
