"""Progress bars for `party.progress`."""

import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

PATIENCE = 0.3  # Seconds. Work that ends sooner gets no bar, and does not pay for importing tqdm.
LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"


class _Bars:
    """One line on standard error, which shows the piece of work that reported last."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._began: dict[str, float] = {}
        self._label = ""
        self._bar: Any = None

    def __call__(self, label: str, done: int, total: int) -> None:
        began = self._began.setdefault(label, monotonic())
        if self._bar is not None and (label != self._label or done >= total):
            self._bar.close()
            self._bar = None
        if done >= total:
            del self._began[label]
        elif self._bar is not None:
            self._bar.total = total
            self._bar.update(done - self._bar.n)
        elif monotonic() - began >= PATIENCE:
            from tqdm import tqdm

            title = f"{self._name}: {label}" if self._name else label
            self._label = label
            self._bar = tqdm(desc=title, total=total, initial=done, leave=False, bar_format=LAYOUT)


def bars(name: str) -> Callable[[str, int, int], None]:
    """A callable(label, done, total) that draws on standard error if that is a terminal.

    Two processes would draw over each other: where both parties share a terminal, give bars to one.
    """
    return _Bars(name) if sys.stderr.isatty() else lambda label, done, total: None
