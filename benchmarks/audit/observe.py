"""Run the real release algorithm, and collect what the public and the partner see of it.

A step must be private whatever the earlier steps gave. So one release is recorded and then replayed on each
neighbouring table, with every step giving its recorded output. The audited step is first run many times, on
the very arguments that the algorithm passed to it.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks.audit.tables import Tables
from mpc import Side
from protocols.steps.noise import Noise
from release.methods import generalizing
from release.methods import paper as paper_method
from release.methods.default import selection as default_method
from release.methods.outcome import Outcome
from release.methods.simulation import simulate_tables
from release.spec import Spec

PRIVATE_STEPS = {
    default_method: ("count_rows", "choose_party", "pick_locally"),
    paper_method: ("choose_split_point", "choose_candidate"),
    generalizing: ("count_cells",),
}


@dataclass
class Seen:
    """One step's outputs, or whole releases, and the second party's own noise in each table of counts."""

    outputs: list[Any]
    own_noise: list[NDArray[Any]]
    replayed: Outcome | None = None  # The release that the recorded outputs led to.


class Recording:
    """One release, and the output of each of its private steps."""

    def __init__(self, spec: Spec, tables: Tables, random: np.random.Generator) -> None:
        self._spec, self._random = spec, random
        self._outputs: dict[tuple[str, int, int], Any] = {}

        def record(name: str, index: int, call: int, step: Callable[[], Any]) -> Any:
            return self._outputs.setdefault((name, index, call), step())

        with _intercepted(record):
            self.outcome = _release(spec, tables, random)

    def repeat(self, function: str, number: int, tables: Tables, trials: int) -> Seen:
        """Trials of that call of that step, on these tables."""
        outputs: dict[int, list[Any]] = {}

        def replay(name: str, index: int, call: int, step: Callable[[], Any]) -> Any:
            if (name, call) == (function, number):
                outputs[index] = [step() for _ in range(trials)]
            return self._outputs[name, index, call]

        with _intercepted(replay), _own_noise() as noise:
            outcome = _release(self._spec, tables, self._random)
        return Seen(outputs[min(outputs)], noise, outcome)


def whole_releases(spec: Spec, tables: Tables, trials: int, random: np.random.Generator) -> Seen:
    with _own_noise() as noise:
        return Seen([_release(spec, tables, random) for _ in range(trials)], noise)


def _release(spec: Spec, tables: Tables, random: np.random.Generator) -> Outcome:
    return simulate_tables(spec, *tables, (random.bytes(32), random.bytes(32)))


@contextmanager
def _intercepted(handle: Callable[[str, int, int, Callable[[], Any]], Any]) -> Iterator[None]:
    """Each call of a private step goes to `handle`, with the party's index and its count of such calls."""
    calls: Counter[tuple[str, int]] = Counter()

    def wrap(name: str, step: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(party: Side, *args: Any, **options: Any) -> Any:
            calls[name, party.index] += 1
            return handle(name, party.index, calls[name, party.index], lambda: step(party, *args, **options))

        return wrapped

    with ExitStack() as stack:
        for module, names in PRIVATE_STEPS.items():
            for name in names:
                stack.enter_context(patch.object(module, name, wrap(name, getattr(module, name))))
        yield


@contextmanager
def _own_noise() -> Iterator[list[NDArray[Any]]]:
    draws, draw = [], Noise.draw

    def watched(noise: Noise, party: Side, shape: tuple[int, ...]) -> Any:
        drawn = draw(noise, party, shape)
        if party.index == 1:
            draws.append(noise.decode(drawn))
        return drawn

    with patch.object(Noise, "draw", watched):
        yield draws
