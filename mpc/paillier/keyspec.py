"""The public shape of a key, and what its operations cost. Both parties plan from these integers."""

from dataclasses import dataclass

from mpc.numbers.fixedpoint import whole

KINDS = ("subgroup", "textbook")
MIN_BITS, MAX_BITS = 2048, 8192
MIN_INSECURE_BITS = 512
# A re-randomizing exponent is this much longer than h's order: 40 bits, and 40 for up to 2**40 replies.
EXPONENT_SLACK = 80


@dataclass(frozen=True)
class KeySpec:
    bits: int = 3072
    kind: str = "subgroup"

    @classmethod
    def checked(cls, bits: int, kind: str, *, insecure: bool = False) -> "KeySpec":
        if kind not in KINDS:
            raise ValueError(f"keys must be 'subgroup' or 'textbook', not {kind!r}")
        bits = whole(bits, "key_bits", MIN_INSECURE_BITS if insecure else MIN_BITS, MAX_BITS)
        if bits % 2:
            raise ValueError(f"key_bits must be even, not {bits}")
        return cls(bits, kind)

    @property
    def order_bits(self) -> int:
        """A bound on h's order modulo each of p² and q². Breaking a subgroup takes its square root."""
        if self.kind == "textbook":
            return self.bits // 2
        return min(256, self.bits // 6) if self.bits <= 3072 else 384 if self.bits <= 7680 else 512

    @property
    def plaintext_bits(self) -> int:
        return self.bits - 1

    @property
    def ciphertext_bytes(self) -> int:
        return (2 * self.bits + 7) // 8

    def below_p(self, bits: int) -> bool:
        """Whether a plaintext of this length can be decrypted modulo p alone."""
        return bits < self.bits // 2

    # Prices are in multiplications modulo n². They steer choices of layout, never correctness.

    @property
    def encryption_price(self) -> int:
        return self.order_bits // 20 + 4

    @property
    def rerandomization_price(self) -> int:
        return (2 * self.order_bits + EXPONENT_SLACK) // 13

    def decryption_price(self, bits: int) -> int:
        return self.order_bits * (1 if self.below_p(bits) else 2) // 3

    def seconds(self, price: float) -> float:
        """Roughly, on one core of a recent server."""
        return float(price * 6.5e-6 * (self.bits / 3072) ** 1.6)
