"""A cost that was measured or extrapolated, with the model's figure for it."""

from dataclasses import dataclass, replace
from typing import Any

from benchmarks.efficiency.plots import Point
from benchmarks.report import Seconds
from mpc import Usage
from mpc.work import Work
from release.cli.expectations import duration, rough


@dataclass(frozen=True)
class Figures:
    cost: Usage  # Of both parties together, but for `seconds` and `rounds`: the greater of the two.
    model: Work
    extrapolated: bool = False
    busiest: float = 0  # The greater of the parties' CPU seconds, in one measured call or phase.

    @classmethod
    def measured(cls, first: Usage, second: Usage, model: Work) -> "Figures":
        seconds, rounds = max(first.seconds, second.seconds), max(first.rounds, second.rounds)
        return cls(
            replace(first + second, seconds=seconds, rounds=rounds),
            model,
            busiest=max(first.cpu_seconds, second.cpu_seconds),
        )

    def scaled_to(self, model: Work) -> "Figures":
        """Other work, at the speed at which this was done. Both its times come from CPU time."""
        cost = Usage(
            seconds=self.busiest * model.path / self.model.path,
            cpu_seconds=self.cost.cpu_seconds * model.price / self.model.price,
            bytes_sent=model.bytes,
            rounds=model.rounds,
            encryptions=model.encryptions,
            decryptions=model.decryptions,
            exponentiations=model.exponentiations,
        )
        return Figures(cost, model, extrapolated=True)

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(
            self.cost + other.cost, self.model + other.model, self.extrapolated or other.extrapolated
        )

    def point(self, unit: float) -> Point:
        """`unit` is the seconds of one multiplication, in which the model prices work."""
        cost, model = self.cost, self.model
        spent = cost.cpu_seconds, cost.bytes_sent, cost.rounds
        return Point(spent, (model.price * unit, model.bytes, model.rounds), self.extrapolated)

    def mark(self, value: Any) -> Any:
        """A table's cell. A measured number stays a number."""
        if not self.extrapolated:
            return value
        if isinstance(value, Seconds):
            return f"{duration(value)}*"
        text = value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else rough(value)
        return f"{text}*"
