"""How large a run of this benchmark is, and what its sections share."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.report import Report
from mpc import KeySpec
from release.spec import Spec


@dataclass(frozen=True)
class Sizes:
    release_key: KeySpec  # For the headline and for scalability.
    sweep_key: KeySpec
    key_bits: tuple[int, ...]
    period_key: KeySpec
    call_seconds: float  # A call that the model puts above this much CPU time is extrapolated.
    release_seconds: float  # The same for a release in a sweep.
    baseline_rows: int  # Of the paper's scalar products that are timed.
    specializations: tuple[int, ...]
    rows: tuple[int, ...]  # For scalability.
    worker_rows: int  # Enough that feeding the workers dwarfs a call's fixed cost.


FULL = Sizes(
    release_key=KeySpec(3072),
    sweep_key=KeySpec(2048),
    key_bits=(1024, 2048, 3072, 4096),
    period_key=KeySpec(1024),
    call_seconds=7,
    release_seconds=21,
    baseline_rows=64,
    specializations=(4, 7, 10, 13, 16),
    rows=(10_000, 30_000, 100_000, 300_000, 1_000_000),
    worker_rows=1_000_000,
)
QUICK = Sizes(
    release_key=KeySpec(1024),
    sweep_key=KeySpec(1024),
    key_bits=(768, 1024, 1536),
    period_key=KeySpec(1024),
    call_seconds=0.7,
    release_seconds=2,
    baseline_rows=32,
    specializations=(4, 7, 10),
    rows=(3_000, 10_000, 30_000),
    worker_rows=300_000,
)


@dataclass(frozen=True, eq=False)
class Bench:
    page: Report
    sizes: Sizes
    spec: Spec
    folder: Path
    data_name: str

    @property
    def files(self) -> tuple[Path, Path]:
        return self.folder / "first.csv", self.folder / "second.csv"
