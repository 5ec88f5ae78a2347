"""Arithmetic that is kept, so that it can be done again in a wider ring."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Step = tuple[Callable[..., Any], list[int]]  # A function, and the places of its operands.


@dataclass(eq=False, repr=False)
class Recipe:
    """A linear function of inputs and of other recipes. It holds no result, so a long sum stays small."""

    compute: Callable[..., Any]
    operands: Sequence[Any]

    def flat(self) -> tuple[list[Any], list[Step]]:
        """Its inputs, each once, and its steps in order. Places count the inputs, and then the steps."""
        inputs: dict[int, Any] = {}
        done: dict[int, Recipe] = {}
        waiting = [self]
        while waiting:  # A loop of additions nests deeper than Python recurses.
            operands = waiting[-1].operands
            if missing := [x for x in operands if isinstance(x, Recipe) and id(x) not in done]:
                waiting += missing
                continue
            inputs |= {id(x): x for x in operands if not isinstance(x, Recipe)}
            recipe = waiting.pop()
            done[id(recipe)] = recipe
        places = {key: place for place, key in enumerate([*inputs, *done])}
        return list(inputs.values()), [
            (r.compute, [places[id(x)] for x in r.operands]) for r in done.values()
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, self.flat()


def follow(inputs: Sequence[Any], steps: Sequence[Step], apply: Callable[..., Any]) -> Any:
    """The last step's result. Each is `apply(function, operands)`, and is dropped after its last use."""
    values, uses = dict(enumerate(inputs)), Counter(place for _, places in steps for place in places)
    for number, (compute, places) in enumerate(steps, len(inputs)):
        values[number] = apply(compute, [values[place] for place in places])
        uses.subtract(places)
        for place in {place for place in places if not uses[place]}:
            del values[place]
    return values[len(inputs) + len(steps) - 1]


def _rebuilt(inputs: Sequence[Any], steps: Sequence[Step]) -> Any:
    return follow(inputs, steps, Recipe)
