"""MPyC with the three parties that it needs, each in a process of its own. Their times and bytes are added.

Its own start-up listens on every interface. Here the parties are joined by socket pairs, and open no port.

It is tuned as follows: its numpy arrays, gmpy2, the shortest number type that holds each result, and its
default masks, which are 10 bits shorter than ours. It keeps no tables, so its one run is its warm figure.
"""

import asyncio
import itertools
import multiprocessing
import socket
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from benchmarks.peers.job import Job, Lap, Meter, serve

PARTIES = 3
_SOCKETS = {pair: socket.socketpair() for pair in itertools.combinations(range(PARTIES), 2)}


def _number_type(mpc: Any, job: Job) -> Any:
    rows = round(len(job.inputs[0][0]) * job.scale)
    match job.protocol:
        case "multiply":
            return mpc.SecInt(2 * job.public["bits"] + 1)
        case "matmul":
            return mpc.SecInt(2 * job.public["bits"] + rows.bit_length() + 1)
        case "divide":
            return mpc.SecFxp(38, 19)
        case "regression":
            return mpc.SecFxp(14 + rows.bit_length(), 11)
    return mpc.SecInt(job.public["bits"] + 1)


def _regression(mpc: Any, first: Any, second: Any, steps: int) -> Any:
    x: Any = np.hstack((first, second[:, :-1]))
    labels = second[:, -1]
    weights = type(x)(np.zeros(x.shape[1]), integral=False)
    for _ in range(steps):
        z = x @ weights
        ends = np.stack((z + 2, z - 2))
        past = ends * (1 - mpc.np_sgn(ends, l=x.frac_length + 6, LT=True))  # abs(z) stays below 30.
        errors = past[0] - past[1] - 4 * labels
        weights = weights - errors @ x * (1 / 256) * (64 / len(x))  # 1/rows alone would round to 0.
    return weights


def _compute(mpc: Any, job: Job, x: Any, y: Any = None) -> Any:
    match job.protocol:
        case "less_than":
            return x < y
        case "multiply":
            return x * y
        case "argmax":
            return np.argmax(x)
        case "sort":
            return np.sort(x)
        case "divide":
            return x / y
        case "matmul":
            return x.T @ y
    return _regression(mpc, x, y, job.public["steps"])


async def _take_part(mpc: Any, job: Job) -> list[Lap]:
    from mpyc.asyncoro import MessageExchanger

    meter, turns = Meter(), []

    class Counting(MessageExchanger):  # type: ignore[misc]
        def send(self, label: int, payload: bytes) -> None:
            turns.append("s")
            super().send(label, meter.carry(payload))

        def receive(self, label: int) -> Any:
            turns.append("w")
            return super().receive(label)

    loop = asyncio.get_running_loop()
    for party in mpc.parties:
        party.protocol = loop.create_future() if party.pid == mpc.pid else None
    for (low, high), (calling, called) in _SOCKETS.items():
        if mpc.pid == low:
            await loop.create_connection(lambda peer=high: Counting(mpc, peer), sock=calling)  # type: ignore[misc]
        elif mpc.pid == high:
            await loop.create_connection(lambda: Counting(mpc), sock=called)
    await mpc.parties[mpc.pid].protocol

    secure, laps = _number_type(mpc, job), [meter.lap()]
    for values in job.inputs:
        with meter.scaled(0):
            arrays = [np.array(value) * (owner == mpc.pid) for owner, value in enumerate(values)]
        with meter.scaled(0 if job.shared else job.scale):
            shares = [mpc.input(_own(secure, array), senders=owner) for owner, array in enumerate(arrays)]
            await mpc.gather(shares)
        turns.clear()
        with meter.scaled(job.scale):
            result = await mpc.output(_compute(mpc, job, *shares))
        laps.append(meter.lap(result)._replace(rounds="".join(turns).count("sw") + (not job.shared)))
    await mpc.transfer(None)  # No party leaves while another still waits for its bytes.
    return laps


def _own(secure: Any, array: Any) -> Any:
    return secure.array(array, integral=False) if secure.frac_length else secure.array(array)


def _party(index: int, job: Job) -> list[Lap]:
    sys.argv = [sys.argv[0], f"-M{PARTIES}", f"-I{index}", "--no-log"]  # MPyC reads them on import.
    from mpyc.runtime import mpc

    return list(mpc.run(_take_part(mpc, job)))


def measure(job: Job) -> list[Lap]:
    with ProcessPoolExecutor(PARTIES, multiprocessing.get_context("fork")) as processes:
        return [
            Lap.of_all(laps)
            for laps in zip(*processes.map(_party, range(PARTIES), [job] * PARTIES), strict=True)
        ]


if __name__ == "__main__":
    serve(measure, "mpyc")
