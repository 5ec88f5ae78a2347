"""The secure scalar product (SSPP) of Goethals, Laur, Lipmaa and Mielikäinen, packed.

Input:   a vector from each party, of one length.
Output:  a share of their scalar product.
Reveals: the length.
Cost:    one round trip; for 0/1 vectors, about one encryption per 40 entries at 2048 bits.
"""

from dataclasses import replace

from mpc import Party, Share
from mpc.numbers.fixedpoint import encode_bits
from protocols.steps.products import inner_products


def scalar_product(
    party: Party, vector: object, *, bits: int, signed: bool = False, digits: int = 0
) -> Share:
    """Entries have abs(x) < 2**bits and are rounded to `digits` decimals. The result has twice as many."""
    entries, low, high = encode_bits(vector, "vector", bits, signed, digits)
    if entries.ndim != 1:
        raise ValueError(f"vector must have one dimension, not {entries.ndim}")
    with party.call("scalar_product", length=len(entries), bits=bits, signed=bool(signed), digits=digits):
        size = high.bit_length()
        product = inner_products(
            party, entries[None], asks=party.next_step(), asker_bits=size, answerer_bits=size, signed=low < 0
        )
    bounded = product[0].within(len(entries) * low * high, len(entries) * high**2)
    return replace(bounded, digits=2 * int(digits)).made_by(party.new_origin())
