"""What each protocol costs, from its public sizes alone. docs/protocols/cost.md has the same formulas.

Each function is named after its protocol, and follows it step by step. `key` is a `mpc.KeySpec`. Add
`mpc.work.setup(key)` once for a connection. Nothing here takes part in a protocol.
"""

from fractions import Fraction

from mpc import KeySpec, work
from mpc.net.channel import framed_size
from mpc.numbers.fixedpoint import Real
from mpc.packed.messages import per_frame
from mpc.party import MASK_BITS
from mpc.weights import floor_exp
from mpc.work import ANNOUNCE, EXCHANGE, POWER_PRICE, Work, in_turns
from protocols import random_value, scalar
from protocols.array_cost import argmax as argmax
from protocols.array_cost import argmin as argmin
from protocols.array_cost import clip as clip
from protocols.array_cost import divide as divide
from protocols.array_cost import greater as greater
from protocols.array_cost import is_zero as is_zero
from protocols.array_cost import less_than as less_than
from protocols.array_cost import matmul as matmul
from protocols.array_cost import maximum as maximum
from protocols.array_cost import minimum as minimum
from protocols.array_cost import multiply as multiply
from protocols.array_cost import seeding as seeding
from protocols.array_cost import select as select
from protocols.array_cost import sort as sort
from protocols.array_cost import sqrt as sqrt
from protocols.array_cost import truncate as truncate
from protocols.array_cost import widening as widening
from protocols.counting_cost import cross_tabulate as cross_tabulate
from protocols.counting_cost import marginals as marginals
from protocols.counting_cost import noisy_cross_tabulate as noisy_cross_tabulate
from protocols.counting_cost import noisy_marginals as noisy_marginals
from protocols.counting_cost import same_digest
from protocols.curve_cost import intersect as intersect
from protocols.curve_cost import outer_join as outer_join
from protocols.exponential import COIN_STEPS
from protocols.steps.bits import LIMB_BITS
from protocols.steps.candidates import COIN_BITS, Candidates
from protocols.steps.cost import compare, inner_products


def scalar_product(
    key: KeySpec, length: int, *, bits: int, signed: bool = False, columns: tuple[int, int] = (1, 1)
) -> Work:
    """`columns` are each party's. With `digits`, give the bits of an entry after scaling."""
    if not all(columns):
        return EXCHANGE
    asker = scalar.asker(key, length, columns, bits, signed)
    step, _ = inner_products(key, 1, 1, length, bits, bits, signed, columns[::-1] if asker else columns)
    return EXCHANGE + step.started_by(asker)


def reveal(*, bits: int, count: int = 1, to: int | None = None) -> Work:
    both = work.open_sums(count, bits)
    return EXCHANGE + (both if to is None or not count else Work(str(1 - to), both.bytes // 2))


def unpacking(key: KeySpec, *, count: int) -> Work:
    """Of that many shared counts, before any arithmetic on them."""
    return EXCHANGE + _bit_products(key, 1, count)


def noisy_distances(key: KeySpec, *, cells: int, bits: int) -> Work:
    """Roughly, for tables with that many cells in all, whose gaps have `bits` bits. Add `seeding` once."""
    signs = less_than(key, bits=bits, count=cells, using="transfers")
    return signs + select(key, bits=bits + 1, count=cells, using="transfers") + reveal(bits=bits)


def equal(key: KeySpec) -> Work:
    return EXCHANGE + same_digest(key)


def random_below(key: KeySpec, high: int) -> Work:
    """For a bound in [1, high] whose pieces are no greater."""
    return EXCHANGE + in_turns(*_random_below(key, random_value.STEPS, high))


def exponential_mechanism(
    key: KeySpec,
    counts: tuple[int, int],
    *,
    epsilon: Real,
    sensitivity: Real,
    bounds: tuple[Real, Real],
    digits: int = 10,
    method: str = "default",
    place: int | None = None,
) -> Work:
    """`counts` are the parties' numbers of candidates.

    Algorithm 1 stops at the winner, whose `place` among all candidates is the middle unless given.
    Its weights are taken to have no base measure.
    """
    public = Candidates.checked([], epsilon, sensitivity, bounds, None, digits, method)
    place = (sum(counts) - 1) // 2 if place is None else place
    if method == "paper":
        return EXCHANGE + _algorithm_1(key, public, sum(counts), place)
    coin = _coin(key, public) if all(counts) else Work()
    return EXCHANGE + coin + ANNOUNCE.started_by(place >= counts[0])


def paper_counts(key: KeySpec, rows: int, counts: int) -> Work:
    """The paper's count step, as `benchmarks.paper_counts` runs it: a scalar product for each count.

    Every encryption is an ordinary one, with an exponent as long as n. Each count's shares are then opened.
    """
    encryption, decryption = POWER_PRICE * key.bits, POWER_PRICE * key.bits / 4
    size = work.frames(rows, per_frame(rows), key.ciphertext_bytes)
    path = (rows + 1) * encryption + decryption
    product = Work(
        "01",
        size + framed_size(key.ciphertext_bytes),
        encryptions=rows + 1,
        decryptions=1,
        multiplications=rows,
        price=path + rows,
        path=path,
    )
    return (product + work.open_sums(1, key.bits)) * counts


def paper_weight(public: Candidates) -> int:
    """The most that one of Algorithm 1's weights can be."""
    return floor_exp(Fraction(10**public.digits), public.rate * (public.high - min(public.low, Fraction(0))))


# The steps that protocols are made of. A call's number of `steps` sets the length of its masks.


def _bit_products(key: KeySpec, steps: int, count: int) -> Work:
    return inner_products(key, steps, count, 1, 1, 1, False)[0]


def _product(key: KeySpec, steps: int, piece_bits: int) -> Work:
    return inner_products(key, steps, 1, 2, piece_bits, piece_bits, True)[0]


def _xor_number(key: KeySpec, steps: int, bits: int) -> tuple[Work, int]:
    size = min(bits, LIMB_BITS)
    limbs = -(-bits // size)
    step, piece_bound = inner_products(key, steps, limbs, size, size, 1, False)
    return step, (1 << bits) + 2 * limbs * (piece_bound << size * (limbs - 1))


def _random_below(key: KeySpec, steps: int, high: int) -> list[Work]:
    k = high.bit_length() + MASK_BITS
    u, piece_bound = _xor_number(key, steps, k)
    scaled = _product(key, steps, piece_bound.bit_length())
    return [u, scaled, compare(key, steps, 1, k), _bit_products(key, steps, 1)]


def _coin(key: KeySpec, public: Candidates) -> Work:
    weight_bits = (10**public.digits << 2 * COIN_BITS).bit_length()
    scales = compare(key, COIN_STEPS, 4, (public.most_b + 2).bit_length())
    weights, part_bound = inner_products(key, COIN_STEPS, 4, 1, weight_bits, weight_bits, True)
    u, u_bound = _xor_number(key, COIN_STEPS, COIN_BITS)
    sum_bound = 4 * ((1 << weight_bits) + part_bound) + 2
    margin = _product(key, COIN_STEPS, max(u_bound, sum_bound).bit_length())
    sign = compare(key, COIN_STEPS, 1, weight_bits + COIN_BITS)
    return in_turns(scales, weights, u, margin, sign) + work.open_sums(1, 1)


def _algorithm_1(key: KeySpec, public: Candidates, candidates: int, place: int) -> Work:
    steps, high = random_value.STEPS + candidates, paper_weight(public) * candidates
    comparison = compare(key, steps, 1, high.bit_length()) + work.open_sums(1, 1)
    comparisons = min(place + 1, candidates - 1)
    return EXCHANGE + in_turns(*_random_below(key, steps, high), *[comparison] * comparisons)
