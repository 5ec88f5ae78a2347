"""Additive shares over the integers, with public bounds."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from mpc.numbers.fixedpoint import MAX_DIGITS, Integers, exact, numeric_array, whole


@dataclass(eq=False, repr=False)
class Share:
    """One party's half of a secret number or array. The halves add up to the secret times 10**digits.

    Shares add, subtract, index and sum, and take public numbers in +, − and ×, all without a message.
    """

    index: int  # Of the party that holds this half.
    piece: Integers  # The only field that is not public.
    low: int  # Every entry of the secret, times 10**digits, is in [low, high].
    high: int
    piece_bound: int  # No entry of either half is greater in absolute value.
    digits: int = 0
    is_bit: bool = False
    origin: str = ""  # A digest of the public steps that led here. Halves of different secrets differ in it.

    __array_ufunc__ = None  # Makes numpy leave `array + share` to this class,
    __pandas_priority__ = 5000  # and pandas too.

    def __post_init__(self) -> None:
        self.piece = np.asarray(self.piece, object)

    @classmethod
    def public(cls, index: int, value: object) -> "Share":
        """A number or array that both parties know, with as many digits as it needs."""
        array = numeric_array(value, "a public operand")
        numbers = [exact(number, "a public operand") for number in array.flat]
        common = math.lcm(*(number.denominator for number in numbers))
        digits = next((d for d in range(MAX_DIGITS + 1) if 10**d % common == 0), None)
        if digits is None:
            raise ValueError(f"a public operand must be a decimal of at most {MAX_DIGITS} digits")
        scaled = [int(number * 10**digits) for number in numbers]
        low, high = min(scaled, default=0), max(scaled, default=0)
        piece = np.array(scaled, object).reshape(array.shape) * (1 - index)
        return cls(index, piece, low, high, max(-low, high), digits).made_by(
            array.shape, digits, *map(hex, scaled)
        )

    @property
    def bound(self) -> int:
        """On the secret's absolute value, times 10**digits."""
        return max(-self.low, self.high)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.piece.shape

    @property
    def form(self) -> tuple[object, ...]:
        """All that is public, for the parties to agree on."""
        return self.origin, self.shape, self.digits, self.low, self.high

    def made_by(self, *steps: object) -> "Share":
        origin = hashlib.blake2b(repr(steps).encode(), digest_size=8).hexdigest()
        return replace(self.expanded(), origin=origin)

    def check_held_by(self, index: int) -> None:
        if self.index != index:
            raise ValueError("this half of the share is the other party's")

    def expanded(self) -> "Share":
        """This share with a piece for every entry. Only a packed table has work to do."""
        return self

    def within(self, low: int, high: int) -> "Share":
        """The same secret, with bounds that the caller knows to hold. Wrong bounds give wrong results."""
        return replace(self.expanded(), low=low, high=high)

    def sum(self, axis: int | None = None, out: None = None) -> "Share":
        """`out` is for `numpy.sum`, which passes None."""
        x = self.expanded()
        axis = None if axis is None else whole(axis, "axis", -len(x.shape), len(x.shape) - 1)
        n = x.piece.size if axis is None else x.shape[axis]
        total = Share(x.index, x.piece.sum(axis), n * x.low, n * x.high, n * x.piece_bound, x.digits)
        return total.made_by(x.origin, "sum", axis)

    def __getitem__(self, key: Any) -> "Share":
        x = self.expanded()
        return replace(x, piece=x.piece[key]).made_by(x.origin, _spell_index(key))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a shared number has no length")
        return self.shape[0]

    def __add__(self, other: object) -> "Share":
        x = self.expanded()
        y = other.expanded() if isinstance(other, Share) else Share.public(x.index, other)
        y.check_held_by(x.index)
        digits = max(x.digits, y.digits)
        s, t = 10 ** (digits - x.digits), 10 ** (digits - y.digits)
        low, high = x.low * s + y.low * t, x.high * s + y.high * t
        piece, piece_bound = x.piece * s + y.piece * t, x.piece_bound * s + y.piece_bound * t
        return Share(x.index, piece, low, high, piece_bound, digits).made_by(x.origin, "+", y.origin)

    def __mul__(self, other: object) -> "Share":
        if isinstance(other, Share):
            raise TypeError("a product of two shares takes messages: use multiply(party, a, b)")
        x, y = self.expanded(), Share.public(0, other)
        piece, piece_bound = x.piece * y.piece, x.piece_bound * y.bound
        product = Share(x.index, piece, *product_range(x, y), piece_bound, x.digits + y.digits)
        return product.made_by(x.origin, "*", y.origin)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Share":
        return self * -1

    def __sub__(self, other: object) -> "Share":
        return -(-self + other)

    def __rsub__(self, other: object) -> "Share":
        return -self + other

    def __bool__(self) -> NoReturn:
        raise TypeError("a share has no truth value: use reveal(party, share)")

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("shares cannot be compared here: use less_than or reveal")

    def __repr__(self) -> str:
        return f"<Share of shape {self.shape}, {self.bound.bit_length()} bits, {self.digits} digits>"


def product_range(x: Share, y: Share) -> tuple[int, int]:
    corners = [a * b for a in (x.low, x.high) for b in (y.low, y.high)]
    return min(corners), max(corners)


def _spell_index(key: Any) -> object:
    if isinstance(key, slice):
        key = ("slice", key.start, key.stop, key.step)
    return tuple(map(_spell_index, key)) if isinstance(key, tuple) else np.asarray(key).tolist()
