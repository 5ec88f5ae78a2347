import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mpc import KeySpec, workers
from mpc.packed import messages
from mpc.paillier import keygen
from mpc.workers.cluster import check_scheduler
from protocols import cross_tabulate, greater, reveal


@pytest.fixture(autouse=True)
def spread_small_jobs(monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_SENDING", 0)
    monkeypatch.setattr(workers, "_WORTH_STARTING", 0)


def codes(rows):
    first, second = np.random.default_rng(0).integers(0, [[5], [7]], (2, rows))
    return first, second, np.histogram2d(first, second, (range(6), range(8)))[0].astype(int).tolist()


def count(party, own):
    return reveal(party, cross_tabulate(party, own, shape=(5, 7)))


def test_a_pool_of_processes_gives_the_same_counts(both):
    first, second, expected = codes(45_000)
    assert both(count, first, second, workers=2) == expected


def test_any_executor_serves(pair):
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *task):
            self.tasks += 1
            return super().submit(*task)

    def job(party, values):
        party.executor = Counting(2)
        return reveal(party, greater(party, values, bits=8)).tolist(), party.executor.tasks

    for result, tasks in pair(job, range(100), [50] * 100):
        assert result == [value > 50 for value in range(100)] and tasks > 1


@pytest.mark.parametrize(
    "address",
    ["tcp://192.0.2.1:8786", "cluster.example:8786", "ws://127.0.0.1:1", "tcp://a.example:1@127.0.0.1:1", ""],
)
def test_an_unprotected_scheduler_is_refused(address):
    with pytest.raises(ValueError, match="neither loopback nor tls"):
        check_scheduler(address)


@pytest.mark.parametrize(
    "address", ["tls://cluster.example:8786", "127.0.0.1:1", "tcp://[::1]:1", "localhost:1"]
)
def test_a_protected_scheduler_is_allowed(address):
    assert check_scheduler(address) is None


def test_dask_with_a_worker_killed_midway():
    """Both parties are threads here, so that the test holds the cluster. Each takes it in turn."""
    import socket

    from distributed import Client, LocalCluster

    from mpc import run_party

    first, second, expected = codes(120_000)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster) as client:
        # Even an executor that merges equal tasks must encrypt equal chunks apart.
        key = keygen.generate(KeySpec(512))
        twins = list(workers.spread(client.get_executor(), messages._encrypt, [(key, [0], 1)] * 4))
        assert len(set(twins)) == 4

        for user in (0, 1):
            client.wait_for_workers(2)
            victims = list(client.run(os.getpid).values())[:1]

            def job(party, own, user=user, victims=victims):
                def kill(label, done, total):
                    if party.index == user and victims and done > total // 2:
                        os.kill(victims.pop(), signal.SIGKILL)

                party.progress = kill
                return count(party, own).tolist()

            with (
                workers.pool(scheduler=cluster.scheduler_address) as executor,
                ThreadPoolExecutor(2) as sides,
            ):
                runs = [
                    sides.submit(
                        run_party,
                        job,
                        own,
                        sock,
                        index,
                        key_bits=512,
                        insecure_keys=True,
                        executor=executor if index == user else None,
                    )
                    for index, (own, sock) in enumerate(
                        zip((first, second), socket.socketpair(), strict=True)
                    )
                ]
                assert [run.result() for run in runs] == [expected, expected]
            assert not victims
