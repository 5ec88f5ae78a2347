"""A method that publishes a generalized table: select a cut, count its cells with noise, and finish."""

from __future__ import annotations

from abc import abstractmethod
from decimal import Context
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mpc import BadMessage
from mpc.work import Work
from protocols import cost
from release.methods.estimate import estimate
from release.methods.method import Method
from release.methods.outcome import Outcome

if TYPE_CHECKING:
    from mpc import KeySpec, Side
    from protocols import Backend
    from release.methods.course import Course
    from release.methods.cut import Cut
    from release.privacy.guarantee import Guarantee
    from release.privacy.ledger import Ledger
    from release.reading.table import Table
    from release.spec import Spec

_COUNTS_A_MESSAGE = 2**17
_COUNT_SECONDS = 5e-6  # To estimate one count, on `KeySpec.seconds`' machine.


class Generalizing(Method):
    """Unless a method says otherwise, the counts get all that selection leaves, and are then estimated."""

    noise: ClassVar[str] = "default"  # Its name in `noisy_cross_tabulate`.

    def run(
        self, party: Side, backend: Backend, table: Table, ledger: Ledger, guarantee: Guarantee
    ) -> Outcome:
        with party.phase("selection"):
            cut, settings = self.select(party, backend, table, ledger)
        with party.phase("counting"):
            epsilon = ledger.spend("counts", self.count_epsilon(ledger))
            noisy = count_cells(party, backend, self.spec, table, cut, epsilon, self.noise)
        deviation = self.noise_sd(epsilon)
        with party.phase("estimating"):
            counts = self.finish(party, noisy, cut, deviation)
        return Outcome(cut, noisy, counts, ledger.spends, guarantee, deviation, settings)

    @abstractmethod
    def select(
        self, party: Side, backend: Backend, table: Table, ledger: Ledger
    ) -> tuple[Cut, dict[str, int]]:
        """The cut, and the public settings that led to it."""

    def count_epsilon(self, ledger: Ledger) -> Fraction:
        return ledger.left

    def noise_sd(self, epsilon: Fraction) -> float:
        """Decimal arithmetic gives the same digits on every machine."""
        exact = Context(prec=60)
        # Each party adds a discrete Laplace sample, of variance 2r / (1 − r)².
        ratio = exact.exp(exact.minus(exact.divide(*epsilon.as_integer_ratio())))
        return float(exact.divide(exact.sqrt(exact.multiply(4, ratio)), exact.subtract(1, ratio)))

    def finish(self, party: Side, noisy: NDArray[Any], cut: Cut, deviation: float) -> NDArray[np.int64]:
        """The first party estimates for both, since floating point may round otherwise on other hardware."""
        pieces = -(-noisy.size // _COUNTS_A_MESSAGE)
        if party.index == 0:
            data = party.recall(lambda: estimate(noisy, cut.shape, deviation).astype("<i8").tobytes())
            for piece in np.array_split(np.frombuffer(data, "<i8"), pieces):
                party.tell(piece.tobytes())
        else:
            data = b"".join(party.hear(bytes) for _ in range(pieces))
        counts = np.frombuffer(data[: len(data) // 8 * 8], "<i8").astype(np.int64)
        if counts.size != noisy.size or counts.min() < 0 or counts.sum() != max(noisy.sum(), 0):
            raise BadMessage("the partner's estimate does not fit the noisy counts")
        return counts.reshape(noisy.shape)

    def work(self, course: Course, key: KeySpec) -> dict[str, Work]:
        classes = len(self.spec.classes)
        counting = cost.noisy_cross_tabulate(
            key,
            course.rows,
            shape=course.shape,
            groups=classes,
            epsilon=course.count_epsilon,
            digits=self.spec.digits,
            method=self.noise,
        )
        return {
            "selection": self.selection_work(course, key),
            "counting": counting,
            "estimating": self.finishing_work(course.cells * classes, key),
        }

    @abstractmethod
    def selection_work(self, course: Course, key: KeySpec) -> Work: ...

    def finishing_work(self, counts: int, key: KeySpec) -> Work:
        fitting = counts * _COUNT_SECONDS / key.seconds(1)
        return Work("0" * -(-counts // _COUNTS_A_MESSAGE), 8 * counts, price=fitting, path=fitting)


def count_cells(
    party: Side, backend: Backend, spec: Spec, table: Table, cut: Cut, epsilon: Fraction, noise: str
) -> NDArray[Any]:
    """Noisy counts of every cell and class, empty or not. One person changes one of them, by 1."""
    halves = [cut.only(spec.owned_by(owner)) for owner in (0, 1)]
    noisy = backend.noisy_cross_tabulate(
        party,
        halves[party.index].codes(table.positions, len(table)),
        shape=(halves[0].cells, halves[1].cells),
        groups=table.classes,
        group_count=len(spec.classes),
        epsilon=epsilon,
        method=noise,
        digits=spec.digits,
    )
    # The axes are the first party's columns and then the second's: put them in the spec's order.
    sizes = {name: len(nodes) for half in halves for name, nodes in half.nodes.items() if len(nodes) > 1}
    order = [list(sizes).index(name) for name in cut.nodes if name in sizes]
    return noisy.reshape(*sizes.values(), -1).transpose(*order, len(order)).reshape(cut.cells, -1)
