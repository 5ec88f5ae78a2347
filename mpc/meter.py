"""What one party spent, by phase. The figures imply the input's size: they are not for publishing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass


@dataclass
class Usage:
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # Of this process, without its workers.
    bytes_sent: int = 0  # Frames with their headers; heartbeats and TLS left out.
    bytes_received: int = 0
    messages: int = 0  # Frames sent.
    rounds: int = 0  # Times that this party turned from sending to waiting for the partner.
    encryptions: int = 0
    decryptions: int = 0
    rerandomizations: int = 0
    exponentiations: int = 0  # Of a ciphertext, as are the two below.
    multiplications: int = 0
    inversions: int = 0
    transfers: int = 0  # Oblivious transfers in which this party chose.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


class Meter:
    """The clock runs from the start of a run to its end. What no phase covers goes to "other"."""

    def __init__(self) -> None:
        self.phases: dict[str, Usage] = {}
        self.sizes: list[int] = []  # Of every frame in order: positive if sent, negative if received.
        self._phase = "other"
        self._charged_until: tuple[float, float] | None = _clocks()

    @property
    def now(self) -> Usage:
        """The running phase's counters."""
        if self._phase not in self.phases:
            self.phases[self._phase] = Usage()
        return self.phases[self._phase]

    @property
    def total(self) -> Usage:
        self._charge_time()
        return sum(self.phases.values(), Usage())

    @contextmanager
    def phase(self, name: str) -> Iterator[Usage]:
        """Charge what happens inside to `name`, and not to the phase around it."""
        self._charge_time()
        outer, self._phase = self._phase, name
        try:
            yield self.now
        finally:
            self._charge_time()
            self._phase = outer

    def take(self) -> dict[str, Usage]:
        """The phases so far. Counting starts again from nothing."""
        self._charge_time()
        phases, self.phases = self.phases, {}
        return phases

    def stop(self) -> None:
        self._charge_time()
        self._charged_until = None

    def __getstate__(self) -> dict[str, object]:
        """A copy stands still: another process has other clocks."""
        self._charge_time()
        return {**vars(self), "_charged_until": None}

    def _charge_time(self) -> None:
        if self._charged_until is not None:
            (wall, cpu), self._charged_until = self._charged_until, _clocks()
            self.now.seconds += self._charged_until[0] - wall
            self.now.cpu_seconds += self._charged_until[1] - cpu


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()
