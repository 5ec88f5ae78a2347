"""What the steps on Paillier cost. A call's number of `steps` sets the length of its masks."""

from mpc import KeySpec, work
from mpc.packed.layout import product_layout
from mpc.packed.messages import Packing
from mpc.work import POWER_PRICE, Work
from protocols.steps.dgk import Terms
from protocols.steps.products import limb_bits

_INVERSION_PRICE = 5


def inner_products(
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
        limbs, piece_bound = inner_products(key, steps, count * long * short, length, a, b, signed, columns)
        # The sum of 2**(a·i + b·j) over all pairs of limbs is a product of two geometric series.
        places = ((1 << a * long) - 1) // ((1 << a) - 1) * (((1 << b * short) - 1) // ((1 << b) - 1))
        return limbs, piece_bound * places
    sums = Work(multiplications=layout.multiplications, inversions=layout.packing.count * signed)
    using = sums.multiplications + _INVERSION_PRICE * sums.inversions
    question = work.ask(key, count * layout.parts * layout.ciphertexts, using=using)
    return question + sums + work.answer(layout.packing), layout.piece_bound


def compare(key: KeySpec, steps: int, count: int, bits: int) -> Work:
    """Three encryptions and one answer for each digit in base 4."""
    terms = Terms(count, bits, steps)
    digits = count * terms.digits
    blinding = Work(multiplications=3 * digits + count, inversions=digits, exponentiations=digits)
    using = digits * (3 + _INVERSION_PRICE + POWER_PRICE * terms.prime.bit_length())
    return work.ask(key, 3 * digits, using=using) + blinding + work.answer(Packing(key, digits, terms.width))
