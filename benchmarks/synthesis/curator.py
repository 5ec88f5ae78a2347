"""Central AIM's scores. A run is so long that they are kept in a file, for later pages on the same data."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from benchmarks.suite_tables import Problem
from benchmarks.synthesis import makers

FILE = "synthesis-aim.json"


def run(python: Path, problem: Problem, epsilon: float, folder: Path) -> None:
    """Add one run to the file in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    made = makers.aim(python, problem, epsilon, 0)
    about = _question(problem, epsilon) | {"seconds": round(time.perf_counter() - started)}
    runs = [*_all(folder), about | makers.scores(problem, made)]
    (folder / FILE).write_text(json.dumps(runs, indent=1) + "\n", "utf-8")


def stored(problem: Problem, epsilon: float, folder: Path) -> list[dict[str, Any]]:
    """The runs on these very rows, with today's settings."""
    question = _question(problem, epsilon)
    return [each for each in _all(folder) if question.items() <= each.items()]


def _all(folder: Path) -> list[dict[str, Any]]:
    return json.loads((folder / FILE).read_text("utf-8")) if (folder / FILE).exists() else []


def _question(problem: Problem, epsilon: float) -> dict[str, Any]:
    rows = b"".join(column.astype("<i8").tobytes() for column in makers.real_rows(problem).values())
    return {"data": hashlib.sha256(rows).hexdigest()[:16], "ε": epsilon, "settings": makers.AIM_SETTINGS}
