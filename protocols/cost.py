"""What each protocol costs, from its public sizes alone. docs/protocols/cost.md has the same formulas.

Each function is named after its protocol, and follows it step by step. `key` is a `mpc.KeySpec`. Add
`mpc.work.setup(key)` once for a connection. Nothing here takes part in a protocol.
"""

from fractions import Fraction

from mpc import KeySpec, work
from mpc.net.channel import framed_size
from mpc.numbers.fixedpoint import Real
from mpc.packed.layout import product_layout
from mpc.packed.messages import Packing, per_frame
from mpc.party import MASK_BITS
from mpc.weights import floor_exp
from mpc.work import ANNOUNCE, EXCHANGE, Work, in_turns
from protocols import random_value, scalar
from protocols.comparison import Terms
from protocols.counting_cost import POWER_PRICE, same_digest
from protocols.counting_cost import cross_tabulate as cross_tabulate
from protocols.counting_cost import marginals as marginals
from protocols.counting_cost import noisy_cross_tabulate as noisy_cross_tabulate
from protocols.counting_cost import noisy_marginals as noisy_marginals
from protocols.curve_cost import intersect as intersect
from protocols.curve_cost import outer_join as outer_join
from protocols.exponential import COIN_STEPS
from protocols.steps.bits import LIMB_BITS
from protocols.steps.candidates import COIN_BITS, Candidates
from protocols.steps.products import limb_bits

_INVERSION_PRICE = 5


def scalar_product(
    key: KeySpec, length: int, *, bits: int, signed: bool = False, columns: tuple[int, int] = (1, 1)
) -> Work:
    """`columns` are each party's. With `digits`, give the bits of an entry after scaling."""
    if not all(columns):
        return EXCHANGE
    asker = scalar.asker(key, length, columns, bits, signed)
    step, _ = _inner_products(key, 1, 1, length, bits, bits, signed, columns[::-1] if asker else columns)
    return EXCHANGE + step.started_by(asker)


def multiply(key: KeySpec, *, bits: int, count: int = 1) -> Work:
    """For shares whose pieces have `bits` bits."""
    return EXCHANGE + _product(key, 1, count, bits)


def greater(key: KeySpec, *, bits: int, count: int = 1) -> Work:
    """Also `less_than`, for a difference of `bits` bits."""
    return EXCHANGE + in_turns(_compare(key, 2, count, bits), _bit_products(key, 2, count))


def reveal(*, bits: int, count: int = 1) -> Work:
    return EXCHANGE + work.open_sums(count, bits)


def unpacking(key: KeySpec, *, count: int) -> Work:
    """Of that many shared counts, before any arithmetic on them."""
    return EXCHANGE + _bit_products(key, 1, count)


def noisy_distances(key: KeySpec, *, cells: int, bits: int) -> Work:
    """Roughly, for tables with that many cells in all, whose gaps have `bits` bits."""
    signs = greater(key, bits=bits, count=cells)
    return signs + multiply(key, bits=bits + 2 * MASK_BITS, count=cells) + reveal(bits=bits)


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


def _inner_products(
    key: KeySpec,
    steps: int,
    count: int,
    length: int,
    asker_bits: int,
    answerer_bits: int,
    signed: bool,
    columns: tuple[int, int] = (1, 1),
) -> tuple[Work, int]:
    """Also gives the bound on the result's pieces, on which the next step's size depends."""
    layout = product_layout(key, steps, count, length, asker_bits, answerer_bits, signed, columns)
    if layout is None:
        a, b = limb_bits(key, length, asker_bits, answerer_bits)
        long, short = -(-asker_bits // a), -(-answerer_bits // b)
        limbs, piece_bound = _inner_products(key, steps, count * long * short, length, a, b, signed, columns)
        # The sum of 2**(a·i + b·j) over all pairs of limbs is a product of two geometric series.
        places = ((1 << a * long) - 1) // ((1 << a) - 1) * (((1 << b * short) - 1) // ((1 << b) - 1))
        return limbs, piece_bound * places
    sums = Work(multiplications=layout.multiplications, inversions=layout.packing.count * signed)
    using = sums.multiplications + _INVERSION_PRICE * sums.inversions
    question = work.ask(key, count * layout.parts * layout.ciphertexts, using=using)
    return question + sums + work.answer(layout.packing), layout.piece_bound


def _bit_products(key: KeySpec, steps: int, count: int) -> Work:
    return _inner_products(key, steps, count, 1, 1, 1, False)[0]


def _product(key: KeySpec, steps: int, count: int, piece_bits: int) -> Work:
    return _inner_products(key, steps, count, 2, piece_bits, piece_bits, True)[0]


def _xor_number(key: KeySpec, steps: int, bits: int) -> tuple[Work, int]:
    size = min(bits, LIMB_BITS)
    limbs = -(-bits // size)
    step, piece_bound = _inner_products(key, steps, limbs, size, size, 1, False)
    return step, (1 << bits) + 2 * limbs * (piece_bound << size * (limbs - 1))


def _compare(key: KeySpec, steps: int, count: int, bits: int) -> Work:
    """Three encryptions and one answer for each digit in base 4."""
    terms = Terms(count, bits, steps)
    digits = count * terms.digits
    blinding = Work(multiplications=3 * digits + count, inversions=digits, exponentiations=digits)
    using = digits * (3 + _INVERSION_PRICE + POWER_PRICE * terms.prime.bit_length())
    return work.ask(key, 3 * digits, using=using) + blinding + work.answer(Packing(key, digits, terms.width))


def _random_below(key: KeySpec, steps: int, high: int) -> list[Work]:
    k = high.bit_length() + MASK_BITS
    u, piece_bound = _xor_number(key, steps, k)
    scaled = _product(key, steps, 1, piece_bound.bit_length())
    return [u, scaled, _compare(key, steps, 1, k), _bit_products(key, steps, 1)]


def _coin(key: KeySpec, public: Candidates) -> Work:
    weight_bits = (10**public.digits << 2 * COIN_BITS).bit_length()
    scales = _compare(key, COIN_STEPS, 4, (public.most_b + 2).bit_length())
    weights, part_bound = _inner_products(key, COIN_STEPS, 4, 1, weight_bits, weight_bits, True)
    u, u_bound = _xor_number(key, COIN_STEPS, COIN_BITS)
    sum_bound = 4 * ((1 << weight_bits) + part_bound) + 2
    margin = _product(key, COIN_STEPS, 1, max(u_bound, sum_bound).bit_length())
    sign = _compare(key, COIN_STEPS, 1, weight_bits + COIN_BITS)
    return in_turns(scales, weights, u, margin, sign) + work.open_sums(1, 1)


def _algorithm_1(key: KeySpec, public: Candidates, candidates: int, place: int) -> Work:
    steps, high = random_value.STEPS + candidates, paper_weight(public) * candidates
    comparison = _compare(key, steps, 1, high.bit_length()) + work.open_sums(1, 1)
    comparisons = min(place + 1, candidates - 1)
    return EXCHANGE + in_turns(*_random_below(key, steps, high), *[comparison] * comparisons)
