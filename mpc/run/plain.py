"""Both sides of a job in two threads, with no cryptography: for one holder of both inputs, and for tests."""

import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from mpc.net.channel import Channel
from mpc.run.pair import opened, raise_cause
from mpc.side import Side

T = TypeVar("T")


class PlainSide(Side):
    """A party that hides nothing. No secure protocol runs on it, as it has no key."""

    def __init__(self, channel: Channel, index: int, table: list[Any]) -> None:
        super().__init__(channel, index)
        self._table = table

    def pool(self, private: T) -> tuple[T, T]:
        """Both parties' values, in order."""
        self._table[self.index] = private
        self.exchange(0, int)
        first, second = self._table
        self.exchange(0, int)  # Neither overwrites its value before the other has read it.
        return first, second


def run_plain(job: Callable[[PlainSide, Any], T], first: Any, second: Any) -> tuple[T, T]:
    table, sockets = [None, None], socket.socketpair()

    def side(index: int, value: Any) -> T:
        with opened(sockets[index]) as channel:
            peer = PlainSide(channel, index, table)
            result = job(peer, value)
            peer.agree("the end of the job")
            return result

    with ThreadPoolExecutor(2) as threads:
        futures = [threads.submit(side, index, value) for index, value in enumerate((first, second))]
        try:
            raise_cause([future.exception() for future in futures])
        finally:  # After Ctrl-C, this ends both threads at their next message.
            for sock in sockets:
                with suppress(OSError):
                    sock.shutdown(socket.SHUT_RDWR)
    return futures[0].result(), futures[1].result()
