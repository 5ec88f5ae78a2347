"""From users' numbers to exact integers at a scale of 10**digits. Errors never quote a private value."""

import math
import numbers
from decimal import Decimal
from fractions import Fraction
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

Real = int | float | Fraction | Decimal | np.integer[Any] | np.floating[Any]
Integers = NDArray[Any]  # Python integers of any length in an array of objects, or short ones as int64.

MAX_BITS = 1 << 20  # Of an input. Comparing two such numbers takes minutes, and multiplying them hours.
MAX_DIGITS = 100


def exact(value: object, name: str) -> Fraction:
    """A finite number as a fraction. A float that is not whole means the decimal that it prints as."""
    if isinstance(value, np.bool_ | numbers.Integral):
        return Fraction(int(value))
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if not isinstance(value, float | np.floating | Decimal):
        raise TypeError(f"{name} must be numeric, not {type(value).__name__}")
    if not (decimal := Decimal(str(value))).is_finite():
        raise ValueError(f"{name} must be finite, not NaN or infinite")
    if abs(decimal.adjusted()) > MAX_BITS // 3:
        raise OverflowError(f"{name} has an exponent beyond {MAX_BITS // 3:,}")
    return Fraction(int(value) if isinstance(value, float | np.floating) and value % 1 == 0 else decimal)


def positive(value: object, name: str) -> Fraction:
    if (number := exact(value, name)) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number


def whole(value: object, name: str, low: int, high: int) -> int:
    """A public integer parameter in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be between {low:,} and {high:,}, not {value}")
    return int(value)


def numeric_array(values: object, name: str) -> NDArray[Any]:
    """A number, list, array or pandas column as an array, with no digit lost and nothing missing."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries")
    array = np.asarray(values)
    if array.dtype.kind == "f" and not hasattr(values, "dtype"):
        # numpy makes floats of a list such as [2**63, -1], and pandas of a frame with one float column.
        as_given = np.array(values.astype(object) if hasattr(values, "astype") else values, object)
        if not all(isinstance(value, float) for value in as_given.flat):
            array = as_given
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not NaN or infinite")
    return array


def decimals(values: object, name: str) -> tuple[NDArray[Any], int]:
    """The values times 10**digits, exactly, for the fewest digits that make them whole."""
    array = numeric_array(values, name)
    if array.dtype.kind in "biu":
        return array, 0
    if array.dtype == np.float64 and (most := float(abs(array).max(initial=0))) < 1e15:
        # A decimal of up to 15 significant digits is the one that its nearest float prints as.
        for digits in takewhile(lambda digits: most * 10**digits < 1e15, range(16)):
            if ((scaled := np.rint(array * 10.0**digits)) / 10.0**digits == array).all():
                return np.asarray(scaled, np.int64), digits
    fractions = [exact(number, name) for number in array.flat]
    common = math.lcm(*(number.denominator for number in fractions))
    for digits in range(MAX_DIGITS + 1):
        if 10**digits % common == 0:
            return np.array([int(x * 10**digits) for x in fractions], object).reshape(array.shape), digits
    raise ValueError(f"{name} must be a decimal of at most {MAX_DIGITS} digits")


def encode(values: object, name: str, *, low: int, high: int, digits: int = 0) -> NDArray[Any]:
    """round(x · 10**digits) for each x, which must lie in [low, high] after that.

    With no digits, a fraction is an error, not rounded. The result is int64 where the bounds allow.
    """
    array, scale = numeric_array(values, name), 10**digits
    scaled = _scaled(array.ravel(), name, scale).reshape(array.shape)
    if scaled.size and not (low <= int(scaled.min()) and int(scaled.max()) <= high):
        place = next(i for i, value in enumerate(scaled.flat) if not low <= int(value) <= high)
        limits = (
            f"[{low / scale:g}, {high / scale:g}]" if max(-low, high) < 1 << 64 else "that its bits allow"
        )
        raise ValueError(f"{name}{f'[{place}]' if scaled.ndim else ''} is outside the range {limits}")
    if scaled.dtype.kind == "b":
        scaled = scaled.astype(np.int64)
    return scaled.astype(np.int64 if max(-low, high) < 1 << 62 else object)


def encode_bits(
    values: object, name: str, bits: int, signed: bool, digits: int
) -> tuple[NDArray[Any], int, int]:
    """Encode values with abs(x) < 2**bits. Also gives the least and greatest encoding that there can be."""
    bits, digits = whole(bits, "bits", 1, MAX_BITS), whole(digits, "digits", 0, MAX_DIGITS)
    high = (10**digits << bits) - 1
    low = -high if signed else 0
    if not digits:
        return encode(values, name, low=low, high=high), low, high
    # The range is of the values as given: one just inside may round onto its end.
    array = numeric_array(values, name)
    if array.size:
        extremes = array.flat if array.dtype == object else (array.min(), array.max())
        ends = sorted(exact(value, name) for value in extremes)
        if max(map(abs, ends)) >= 1 << bits or (ends[0] < 0 and not signed):
            raise ValueError(f"{name} is outside the range {f'(-2**{bits}' if signed else '[0'}, 2**{bits})")
    low, high = low - bool(signed), high + 1
    return encode(array, name, low=low, high=high, digits=digits), low, high


def _scaled(values: NDArray[Any], name: str, scale: int) -> NDArray[Any]:
    if values.dtype.kind in "biu" and scale == 1:
        return values
    if values.dtype.kind in "biu" or values.dtype == np.float64:
        with np.errstate(over="ignore"):
            rough = values * float(scale)
        if abs(rough).max(initial=0) < 1 << 40:
            # Floating point is then off by under 2**-11, so only values near a tie need exact arithmetic.
            nearest = np.rint(rough)
            doubtful = abs(rough - nearest) > (0.499 if scale > 1 else 0)
            scaled: NDArray[np.int64] = nearest.astype(np.int64)
            scaled[doubtful] = [_scale(value, name, scale) for value in values[doubtful]]
            return scaled
    return np.array([_scale(value, name, scale) for value in values], object)


def _scale(value: Any, name: str, scale: int) -> int:
    if type(value) is int:
        return value * scale
    if isinstance(value, float) and abs(value) < 1 << 53:  # The common case, without making a Fraction.
        numerator, denominator = Decimal(str(float(value))).as_integer_ratio()
    else:
        numerator, denominator = exact(value, name).as_integer_ratio()
    if scale == 1 and denominator != 1:
        raise ValueError(f"{name} must hold whole numbers (for fractions, set digits)")
    return (2 * numerator * scale + denominator) // (2 * denominator)
