"""The guard around Dask, on clusters whose workers are threads of this process, on loopback."""

import pickle
import time
from types import SimpleNamespace

import pytest
from distributed import LocalCluster, get_worker

from mpc import KeySpec, workers
from mpc.paillier import keygen
from mpc.paillier import keys as paillier
from mpc.workers import cluster


@pytest.fixture
def local(monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 0.2)
    monkeypatch.setattr(cluster, "_REVIEW_SECONDS", 0.05)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as running:
        yield running


def addresses(local):
    return [worker.address for worker in local.workers.values()]


def where():
    return get_worker().address


def keys_kept():
    return paillier.restore_key.cache_info().currsize


def test_an_unprotected_worker_gets_no_work(local, monkeypatch, caplog):
    good, bad = addresses(local)
    monkeypatch.setattr(cluster, "is_protected", lambda address: address != bad)
    with workers.pool(scheduler=local.scheduler_address) as executor:
        assert set(workers.spread(executor, where, [()] * 12)) == {good}
    assert f"{bad} is not used" in caplog.text


@pytest.mark.parametrize(
    ("address", "scheduler", "fault"),
    [
        ("tls://a.example:1", "tls://b.example:2", None),
        ("tcp://127.0.0.1:1", "tcp://127.0.0.1:2", None),
        ("tcp://a.example:1", "tcp://127.0.0.1:2", "it listens at tcp://a.example:1"),
        ("tcp://127.0.0.1:1", "tcp://b.example:2", "it reaches the scheduler at tcp://b.example:2"),
        ("tls://a.example:1", "tcp://b.example:2", "it reaches the scheduler at tcp://b.example:2"),
        ("tls://a.example:1", ImportError(), "distdiffgen"),
    ],
)
def test_both_links_of_a_worker_are_checked(address, scheduler, fault):
    client = SimpleNamespace(run=lambda *_, **__: {address: scheduler})
    found = cluster.faults(client, [address])[address]
    assert found is None if fault is None else fault in found


def test_no_usable_worker_is_an_error(local, monkeypatch):
    monkeypatch.setattr(cluster, "is_protected", lambda address: address == local.scheduler_address)
    with pytest.raises(ChildProcessError, match="no worker"), workers.pool(scheduler=local.scheduler_address):
        pass


@pytest.mark.timeout(60)
def test_a_cluster_that_loses_its_workers_or_has_none(local):
    with workers.pool(scheduler=local.scheduler_address) as executor:
        local.scale(0)
        local.sync(local._correct_state)
        with pytest.raises(ChildProcessError, match="worker"):
            list(workers.spread(executor, where, [()]))
    with pytest.raises(ChildProcessError, match="no worker"), workers.pool(scheduler=local.scheduler_address):
        pass


def test_the_keys_are_cleared_at_the_end_and_after_a_pause(local, monkeypatch):
    key = keygen.generate(KeySpec(512))
    with workers.pool(scheduler=local.scheduler_address) as executor:
        assert executor.submit(repr, key).result() == repr(key) and keys_kept()
    assert not keys_kept()

    monkeypatch.setattr(cluster, "IDLE_SECONDS", 0.05)  # As when the party is killed.
    sealed = pickle.loads(pickle.dumps(cluster.Sealed(lambda key: keys_kept(), key)))
    assert not keys_kept(), "the scheduler unpickles every task"
    assert sealed() == 1
    time.sleep(1)
    assert not keys_kept()


def test_tls_without_certificates():
    with pytest.raises(OSError, match="certificates"), workers.pool(scheduler="tls://127.0.0.1:1"):
        pass
