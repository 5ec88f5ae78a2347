"""What every benchmark shares: its arguments, the unit E, the machine, and writing tables and plots."""

import argparse
import importlib.metadata
import json
import os
import platform
import statistics
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gmpy2
import phe
from tabulate import tabulate

from release.cli.expectations import duration

Row = Mapping[str, Any]

_PACKAGES = ("distdiffgen", "gmpy2", "phe", "numpy", "pandas", "scikit-learn")


class Seconds(float):
    """A time: a number in the JSON, and in minutes, hours or days in a table once it is long."""


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    arguments.add_argument(
        "--quick", action="store_true", help="small sizes and few runs, to see that it works"
    )
    arguments.add_argument(
        "--out", type=Path, default=Path("results"), help="folder for tables and plots (default: %(default)s)"
    )
    return arguments


def run(main: Callable[[], None]) -> None:
    """Run a benchmark's `main`, with a plain message for bad input."""
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")


def encryption_seconds(key_bits: int, repeats: int = 15) -> float:
    """E: the median processor time of one `phe` encryption."""
    key, _ = phe.generate_paillier_keypair(n_length=key_bits)
    times = []
    for value in range(repeats):
        started = time.thread_time()
        key.encrypt(value)
        times.append(time.thread_time() - started)
    return statistics.median(times)


def machine() -> dict[str, str]:
    import cpuinfo

    return {
        "processor": f"{cpuinfo.get_cpu_info().get('brand_raw', platform.machine())}, {os.cpu_count()} cores",
        "system": platform.system(),
        "Python": platform.python_version(),
        "GMP": gmpy2.mp_version().removeprefix("GMP "),
    } | {name: importlib.metadata.version(name) for name in _PACKAGES}


class Report:
    """One benchmark's results: NAME.md to read, NAME.json with the same rows, and NAME-*.png."""

    def __init__(
        self, folder: Path, name: str, title: str, *, quick: bool = False, command: str = ""
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._name = folder, name
        self._data: dict[str, Any] = {"machine": machine(), "quick": quick, "tables": {}}
        where = "; ".join(f"{key} {value}" for key, value in self._data["machine"].items())
        self._text: list[str] = []
        command = f"python -m benchmarks.{command or name}{' --quick' * quick}"
        self.note(f"# {title}\n\nWritten by `{command}`: {where}.")

    def note(self, markdown: str) -> None:
        """Print a passage and save all so far, so that a broken run keeps what it measured."""
        print(markdown, end="\n\n", flush=True)
        self._text.append(markdown)
        (self._folder / f"{self._name}.md").write_text("\n\n".join(self._text) + "\n", "utf-8")
        (self._folder / f"{self._name}.json").write_text(json.dumps(self._data, indent=1) + "\n", "utf-8")

    def table(self, heading: str, rows: Sequence[Row], caption: str = "") -> None:
        self._data["tables"][heading] = list(rows)
        cells = [{key: _cell(value) for key, value in row.items()} for row in rows]
        body = tabulate(cells, "keys", tablefmt="github", disable_numparse=True)
        self.note("\n\n".join(filter(None, [f"## {heading}", caption, body])))

    @contextmanager
    def plot(
        self, name: str, title: str, conditions: str, rows: int = 1, columns: int = 1
    ) -> Iterator[list[Any]]:
        """Gives a flat list of matplotlib axes to draw on.

        A plot gets copied without its page, so it carries its `conditions`: the data, the keys and any cap.
        """
        from matplotlib.figure import Figure

        width = max(6.5, 4.4 * columns)
        figure = Figure(figsize=(width, 3.7 * rows + 0.6), layout="constrained")
        figure.suptitle(title, fontweight="bold")
        below = figure.add_subfigure(figure.add_gridspec()[0])
        below.suptitle(textwrap.fill(conditions, int(14 * width)), fontsize=9)
        yield list(below.subplots(rows, columns, squeeze=False).flat)
        file = f"{self._name}-{name}.png"
        figure.savefig(self._folder / file, dpi=100)
        self.note(f"![{title}]({file})")


def _cell(value: object) -> str:
    if isinstance(value, Seconds):
        return f"{value:.3g} s" if value < 120 else duration(value)
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else "".join(f"\\{c}" if c in "|<" else c for c in str(value))
