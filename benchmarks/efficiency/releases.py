"""Whole releases, measured from reading the files to writing the result, with fresh keys."""

import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import mpc
import protocols
from benchmarks.efficiency import calls
from benchmarks.efficiency.bench import Bench
from benchmarks.efficiency.course import noted_release
from benchmarks.efficiency.figures import Figures
from benchmarks.style import DEFAULT, PAPER, PER_CELL
from mpc import KeySpec, work
from protocols import cost, plain
from release.forecast import forecast
from release.methods.course import Course
from release.spec import Spec

SEED = 0


@dataclass(frozen=True)
class Run:
    course: Course
    phases: dict[str, Figures]

    @property
    def total(self) -> Figures:
        first, *rest = self.phases.values()
        return sum(rest, first)


def measure(spec: Spec, key: KeySpec, files: tuple[Path, Path]) -> Run:
    """A release, checked against the one that plain arithmetic gives under the same seeds."""

    def job(party: mpc.Party, file: Path) -> tuple[Course, bytes]:
        release, course = noted_release(party, protocols, spec, file, SEED)
        with tempfile.TemporaryDirectory() as folder, party.phase("writing"):
            release.save(folder)
        return course, release.table_for("timing").noisy_counts.tobytes()

    found = mpc.measure(job, *files, ready="nothing", **calls.options(key))
    course, noisy = found.results[0]
    if (course, noisy) != simulate(spec, files):
        raise AssertionError("the secure release differs from the plain one")
    model = forecast(spec, course, key)
    # A party's time in a phase includes its wait for the other, so take the first party's times alone.
    phases = {
        name: Figures.measured(
            mpc.Measurement((first, replace(second, seconds=0))), model.get(name, work.Work())
        )
        for name, phase in found.phases.items()
        for first, second in [phase.parties]
        if name != "other"
    }
    return Run(course, phases)


def simulate(spec: Spec, files: tuple[Path, Path]) -> tuple[Course, bytes]:
    """The course and the noisy counts that `measure` will have."""
    release, course = mpc.run_plain(
        lambda party, file: noted_release(party, plain, spec, file, SEED), *files
    )[0]
    return course, release.table_for("timing").noisy_counts.tobytes()


def extrapolate(spec: Spec, key: KeySpec, course: Course, like: Run) -> Run:
    """Each phase of that course at the speed that it had in a measured run."""
    model = forecast(spec, course, key)
    phases = {
        name: figures.scaled_to(model[name]) if figures.model.price else figures
        for name, figures in like.phases.items()
    }
    return Run(course, phases)


def as_published(bench: Bench, key: KeySpec, run: Run) -> Run:
    """A run of method = "paper", with the paper's count step in place of ours."""
    model = cost.paper_counts(key, run.course.rows, run.course.cells * len(bench.spec.classes))
    counting = calls.baseline(key, bench.sizes.baseline_rows).scaled_to(model)
    return Run(run.course, run.phases | {"counting": counting})


def with_method(spec: Spec, method: str, specializations: int | None = None) -> Spec:
    return replace(spec, method="paper" if method == "paper" else "default", specializations=specializations)


@cache
def three_ways(bench: Bench, key: KeySpec) -> dict[str, Run]:
    """The paper's construction, its method on our counting, and our default, each with its own settings."""
    paper, ours = (measure(with_method(bench.spec, m), key, bench.files) for m in ("paper", "default"))
    return {PER_CELL: as_published(bench, key, paper), PAPER: paper, DEFAULT: ours}
