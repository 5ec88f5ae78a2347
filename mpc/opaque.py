"""What a share cannot do by itself, and what to call in its place."""

from collections.abc import Callable
from typing import Any, NoReturn

_COMPARE = "use less_than(party, a, b) or is_zero(party, a - b)"
_DIVIDE = "use divide(party, a, b, digits=...), or multiply by a public decimal such as 0.5"
_MULTIPLY = "use multiply(party, a, b)"
_ABSOLUTE = "use select(party, less_than(party, x, 0), -x, x)"
_ROUND = "use truncate(party, x, digits=...)"
_REVEAL = "use reveal(party, x)"
_MOVE = "index the share, or use reshape, .T, concatenate or stack"

# By the names of numpy's functions.
ADVICE = {
    name: advice
    for names, advice in {
        "less less_equal greater greater_equal equal not_equal sign isclose allclose array_equal": _COMPARE,
        "divide floor_divide remainder reciprocal": _DIVIDE,
        "mean average": "use divide(party, x.sum(), x.size, digits=...)",
        "power square prod": _MULTIPLY,
        "dot inner outer einsum tensordot": "use @ with a public array, or matmul(party, a, b)",
        "absolute": _ABSOLUTE,
        "round around rint floor ceil trunc": _ROUND,
        "sqrt": "use sqrt(party, x, digits=...)",
        "max amax maximum": "use maximum(party, x), or maximum(party, a, b) entry by entry",
        "min amin minimum": "use minimum(party, x), or minimum(party, a, b) entry by entry",
        "clip": "use clip(party, x, low, high)",
        "argmax": "use argmax(party, x)",
        "argmin": "use argmin(party, x)",
        "sort median": "use sort(party, x)",
        "where": "use select(party, bit, a, b)",
        "append squeeze expand_dims flip roll": _MOVE,
    }.items()
    for name in names.split()
}


def refusal(name: str) -> TypeError:
    advice = ADVICE.get(name, "build it from the calls in `protocols`, or reveal the share first")
    return TypeError(f"numpy's {name} cannot work on a share: {advice}")


def _refusing(what: str, advice: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{what}: {advice}")

    return refuse


class Opaque:
    """Python's operators that would need the partner, or the secret."""

    __bool__ = _refusing("a share has no truth value", f"{_REVEAL}, or select(party, bit, a, b)")
    __int__ = __float__ = __index__ = _refusing("a share is not a plain number", _REVEAL)
    __array__ = _refusing(
        "a share stands where plain numbers belong",
        "join shares as stack([a, b]), and multiply them with matmul",
    )
    __eq__ = __ne__ = _refusing("shares cannot be compared here", _COMPARE)
    __lt__ = __le__ = __gt__ = __ge__ = __eq__
    __truediv__ = __rtruediv__ = _refusing("division takes messages", _DIVIDE)
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __truediv__
    __pow__ = _refusing("a power takes messages", _MULTIPLY)
    __abs__ = _refusing("an absolute value takes messages", _ABSOLUTE)
    __round__ = __floor__ = __ceil__ = __trunc__ = _refusing("rounding takes messages", _ROUND)
    __and__ = __or__ = __xor__ = __invert__ = _refusing(
        "shared bits are the numbers 0 and 1", "use multiply(party, a, b) for AND, and 1 - a for NOT"
    )
    __setitem__ = _refusing("a share cannot be changed", "make a new one with concatenate or stack")
    max, min, argmax, argmin, sort, mean, dot, clip, round = (
        _refusing(f"a share has no {name} of its own", ADVICE[name])
        for name in ("max", "min", "argmax", "argmin", "sort", "mean", "dot", "clip", "round")
    )
