"""What counting costs. `protocols.cost` has these under the same names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mpc import KeySpec, work
from mpc.numbers.fixedpoint import Real
from mpc.packed.messages import Packing
from mpc.packed.passes import Columns, answer_packings
from mpc.work import ANNOUNCE, EXCHANGE, POWER_PRICE, Work
from protocols.crosstab import as_marginal
from protocols.marginal_tables import Budget, checked_noises, least_noises, slot_width
from protocols.steps.columns import Request, Sizes, Table
from protocols.steps.noise import checked_noise, slot_bits


def cross_tabulate(
    key: KeySpec, rows: int, *, shape: tuple[int, int], groups: int | None = None, present: bool = False
) -> Work:
    """`groups` is their number, if there are any."""
    request = Request.checked(rows, *as_marginal(shape, groups or None), present)
    return EXCHANGE + _count(key, request, request.least_slot_bits)


def noisy_cross_tabulate(
    key: KeySpec,
    rows: int,
    *,
    shape: tuple[int, int],
    epsilon: Real | None = None,
    rho: Real | None = None,
    groups: int | None = None,
    present: bool = False,
    digits: int = 10,
    method: str = "default",
) -> Work:
    request = Request.checked(rows, *as_marginal(shape, groups or None), present)
    width = slot_bits(checked_noise(epsilon, rho, method, digits), rows)
    return EXCHANGE + _count(key, request, width) + _open(key, request, width, request.tables)


def marginals(
    key: KeySpec,
    rows: int,
    *,
    sizes: Sizes,
    tables: Iterable[Table],
    present: bool = False,
    least_rho: Real | None = None,
    least_epsilon: Real | None = None,
) -> Work:
    """Without any opening, which takes two messages each way and a few bytes a count."""
    request = Request.checked(rows, sizes, tables, present)
    return EXCHANGE + _count(key, request, slot_width(request, least_noises(least_rho, least_epsilon)))


def noisy_marginals(
    key: KeySpec,
    rows: int,
    *,
    sizes: Sizes,
    tables: Sequence[Table],
    rho: Budget = None,
    epsilon: Budget = None,
    present: bool = False,
) -> Work:
    request = Request.checked(rows, sizes, tables, present)
    width = slot_width(request, checked_noises(len(tables), rho, epsilon))
    opened = [request.tables[request.find(table)] for table in tables]
    return EXCHANGE + _count(key, request, width) + EXCHANGE + _open(key, request, width, opened)


def same_digest(key: KeySpec) -> Work:
    question = work.ask(key, 1, using=POWER_PRICE * key.bits) + Work(exponentiations=1)
    return question + work.answer(Packing(key, 1, key.bits)) + ANNOUNCE


def _count(key: KeySpec, request: Request, width: int) -> Work:
    total = same_digest(key) if request.shared else Work()
    for asker, passes in enumerate(request.plan(key, width).passes):
        sums = Work(multiplications=sum(one.multiplications for one in passes))
        question = work.ask(key, sum(one.batches for one in passes), using=sums.multiplications)
        total += (question + sums + work.total(map(work.answer, answer_packings(passes)))).started_by(asker)
    return total


def _open(key: KeySpec, request: Request, width: int, tables: Iterable[Columns]) -> Work:
    plan = request.plan(key, width)
    layouts = [request.layout(plan, table) for table in tables]
    runs = work.total(work.open_sums(layout.words, layout.word_bits) for layout in layouts)
    return replace(runs, turns=runs.turns[:1])  # They are one message.
