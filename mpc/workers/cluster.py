"""A Dask cluster as one party's workers. They see its rows and its key, so every link to them is checked."""

import ipaddress
import logging
import pickle
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import cloudpickle

from mpc.errors import WorkerError
from mpc.paillier.keys import restore_key

T = TypeVar("T")

IDLE_SECONDS = 30.0  # A worker that has had no task for this long drops the keys, in case its party died.
_WAIT_SECONDS = 20.0  # For a cluster that is still starting its workers.
_REVIEW_SECONDS = 2.0  # Workers come and go.
_UNPROTECTED = "neither loopback nor tls://"

log = logging.getLogger(__name__)


def is_protected(address: str) -> bool:
    parts = urlsplit(address if "://" in address else f"tcp://{address}")
    try:
        loopback = parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        loopback = False
    # Dask reads the host in its own way, so only a bare host and port count as loopback.
    bare = (
        parts.scheme == "tcp"
        and "@" not in parts.netloc
        and not (parts.path or parts.query or parts.fragment)
    )
    return parts.scheme == "tls" or (loopback and bare)


def check_scheduler(address: str) -> None:
    if not is_protected(address):
        raise ValueError(
            f"the scheduler {address} is {_UNPROTECTED}: your rows and your key would cross the network "
            "unprotected"
        )


def faults(client: Any, workers: Collection[str]) -> dict[str, str | None]:
    """Why each worker must not be used, or None.

    Tasks travel on the link that a worker opens to the scheduler, and results on the one where it listens.
    """
    listening = [worker for worker in workers if is_protected(worker)]
    schedulers = client.run(_scheduler_of, workers=listening, on_error="return") if listening else {}

    def fault(worker: str) -> str | None:
        if worker not in listening:
            return f"it listens at {worker}, which is {_UNPROTECTED}"
        if not isinstance(scheduler := schedulers.get(worker), str):
            return "it does not answer, or does not have this version of distdiffgen"
        if not is_protected(scheduler):
            return f"it reaches the scheduler at {scheduler}, which is {_UNPROTECTED}"
        return None

    return {worker: fault(worker) for worker in workers}


class Cluster(Executor):
    """Sends tasks only to workers that passed the check, and makes them drop the keys at the end."""

    def __init__(self, scheduler: str) -> None:
        self._scheduler, self._client = scheduler, _connect(scheduler)
        self._executor = self._client.get_executor(pure=False)
        self._faults: dict[str, str | None] = {}
        self._usable: list[str] = []
        self._reviewed_at = float("-inf")
        self._sent_to: WeakKeyDictionary[Future[Any], list[str]] = WeakKeyDictionary()
        try:
            self._workers()
        except BaseException:
            self._client.close()
            raise

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        workers = self._workers()
        future: Future[T] = self._executor.submit(
            Sealed(fn, *args, **kwargs), workers=workers, allow_other_workers=False
        )
        self._sent_to[future] = workers
        return future

    def check(self, future: Future[Any]) -> None:
        """Raise if the task can no longer finish. Dask would wait for ever for its workers to come back."""
        if set(self._sent_to[future]).isdisjoint(self._workers()) and not future.done():
            raise WorkerError(f"the Dask cluster at {self._scheduler} lost the workers that had this task")

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._client, suppress(OSError, RuntimeError):  # If the cluster is out of reach, they expire.
            self._executor.shutdown(wait=False)
            used = [worker for worker in self._present() if self._faults.get(worker, "new") is None]
            if used:
                self._client.run(_forget_keys, workers=used, on_error="ignore")

    def _present(self) -> list[str]:
        if self._client.status != "running":
            raise WorkerError(f"the connection to the Dask scheduler at {self._scheduler} was lost")
        return list(self._client.nthreads())

    def _workers(self) -> list[str]:
        deadline = time.monotonic() + _WAIT_SECONDS
        if time.monotonic() - self._reviewed_at > _REVIEW_SECONDS:
            self._review()
        while not self._usable:
            if time.monotonic() > deadline:
                raise WorkerError(
                    f"the Dask cluster at {self._scheduler} has no worker that can be used: "
                    "start one that has distdiffgen, on loopback or tls://"
                )
            time.sleep(_REVIEW_SECONDS / 4)
            self._review()
        return self._usable

    def _review(self) -> None:
        present = self._present()
        for worker, fault in faults(self._client, set(present) - set(self._faults)).items():
            self._faults[worker] = fault
            if fault:
                log.warning("The Dask worker %s is not used: %s.", worker, fault)
        self._usable = [worker for worker in present if self._faults[worker] is None]
        self._reviewed_at = time.monotonic()


class Sealed:
    """A task that only a worker unpacks. The scheduler would keep the key in it, and logs would quote it."""

    _expiry: threading.Timer | None = None

    def __init__(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self._task = cloudpickle.dumps((function, args, kwargs))

    def __call__(self) -> Any:
        try:
            function, args, kwargs = pickle.loads(self._task)
            return function(*args, **kwargs)
        finally:
            expiry = threading.Timer(IDLE_SECONDS, _forget_keys)
            expiry.daemon = True
            earlier, Sealed._expiry = Sealed._expiry, expiry
            expiry.start()
            if earlier:
                earlier.cancel()


def _connect(scheduler: str) -> Any:
    check_scheduler(scheduler)
    try:
        from distributed import Client, Security
    except ImportError:
        raise ValueError('a scheduler needs Dask: in the checkout, run pip install ".[dask]"') from None
    if scheduler.startswith("tls://"):
        advice = "set distributed.comm.tls.ca-file, .client.cert and .client.key in Dask's configuration"
        try:
            context = Security().get_connection_args("client")["ssl_context"]
        except OSError as error:
            raise WorkerError(f"Dask cannot load its certificates ({error}): {advice}") from None
        if context is None:
            raise WorkerError(f"{scheduler} needs certificates: {advice}")
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise WorkerError(f"cannot use the Dask scheduler at {scheduler}: {error}") from None


def _scheduler_of(dask_worker: Any) -> str:
    return str(dask_worker.scheduler.address)


def _forget_keys() -> None:
    restore_key.cache_clear()
