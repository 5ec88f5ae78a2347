"""A cost that was measured or extrapolated, with the model's figure for it."""

from dataclasses import dataclass
from typing import Any

from benchmarks.efficiency.plots import Point
from benchmarks.report import Seconds
from mpc import Measurement, Usage
from mpc.work import Work
from release.cli.expectations import duration, rough


@dataclass(frozen=True)
class Figures:
    cost: Usage  # As in `Measurement.total`.
    model: Work
    extrapolated: bool = False
    busiest: float = 0  # The greater of the parties' CPU seconds, in one measured call or phase.

    @classmethod
    def measured(cls, found: Measurement, model: Work) -> "Figures":
        return cls(found.total, model, busiest=max(party.cpu_seconds for party in found.parties))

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
        return Point(
            {"cpu_seconds": cost.cpu_seconds, "bytes": cost.bytes_sent, "rounds": cost.rounds},
            {"cpu_seconds": model.price * unit, "bytes": model.bytes, "rounds": model.rounds},
            self.extrapolated,
        )

    def mark(self, value: Any) -> Any:
        """A table's cell. A measured number stays a number."""
        if not self.extrapolated:
            return value
        if isinstance(value, Seconds):
            return f"{duration(value)}*"
        text = value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else rough(value)
        return f"{text}*"
