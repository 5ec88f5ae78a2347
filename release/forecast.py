"""What a whole release costs, from the spec and the number of rows. No value in any row enters it."""

from mpc import KeySpec, work
from mpc.work import EXCHANGE, Work
from protocols import cost
from release.methods import method_of
from release.methods.course import Course
from release.spec import Spec


def forecast(spec: Spec, course: Course, key: KeySpec | None = None) -> dict[str, Work]:
    """The work of each phase after reading. With join = "intersection", both parties hold `course.rows`."""
    key = key or KeySpec(spec.key_bits, spec.keys)
    joining = cost.intersect(key, course.rows, course.rows) if spec.join == "intersection" else Work()
    matching = EXCHANGE * 2 + joining + work.setup(key) + cost.equal(key)
    return {"matching": matching, **method_of(spec).work(course, key)}


def likely_course(spec: Spec, rows: int) -> Course:
    """How a run on this many people may go."""
    return method_of(spec).likely_course(rows)
