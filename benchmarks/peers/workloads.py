"""The inputs that every contestant gets, and the results that it must give."""

import random
from typing import Any, NamedTuple

import numpy as np

import mpc
from benchmarks.peers.ours import seed
from protocols import plain


class Workload(NamedTuple):
    title: str
    protocol: str
    public: dict[str, Any]
    inputs: list[Any]  # Fresh ones for each run: the first is cold, and the rest are warm.


def workloads(quick: bool) -> list[Workload]:
    source = random.Random(0)

    def lists(length: int, bounds: tuple[int, int], runs: int) -> list[Any]:
        return [[source.choices(range(bound), k=length) for bound in bounds] for _ in range(runs)]

    def table(rows: int, shape: tuple[int, int]) -> Workload:
        title = f"Cross-tabulation, {rows:,} rows, {shape[0]} × {shape[1]}"
        return Workload(title, "cross_tabulate", {"shape": shape}, lists(rows, shape, 4))

    rows, candidates, top = 301 if quick else 30_162, 20 if quick else 1000, (1 << 64) - 1
    pairs = [[top, 0], [top, top], [0, top], [top, top - 1]]
    pairs += [[source.getrandbits(64), source.getrandbits(64)] for _ in range(0 if quick else 12)]
    return [
        Workload(
            f"0/1 scalar product, {rows:,} entries", "scalar_product", {"bits": 1}, lists(rows, (2, 2), 6)
        ),
        table(rows, (3, 5) if quick else (16, 64)),
        table(203, (7, 2)) if quick else table(41_000, (71, 13)),
        Workload("Comparison, 64 bits", "greater", {"bits": 64}, pairs),
        Workload(
            f"Exponential mechanism, {candidates:,} candidates a side, scores to {rows:,}",
            "exponential_mechanism",
            {"epsilon": 0.02, "sensitivity": 1, "bounds": (0, rows)},
            lists(candidates, (rows + 1, rows + 1), 2 if quick else 10),
        ),
    ]


def expected(workload: Workload, run: int, first: Any, second: Any) -> Any:
    match workload.protocol:
        case "scalar_product":
            return int(np.dot(first, second))
        case "cross_tabulate":
            counts = np.zeros(workload.public["shape"], int)
            np.add.at(counts, (first, second), 1)
            return counts.tolist()
        case "greater":
            return first > second

    def choose(party: mpc.PlainSide, scores: list[int]) -> list[int]:
        party.reseed(seed(run, party.index))
        return list(plain.exponential_mechanism(party, scores, **workload.public))

    return mpc.run_plain(choose, first, second)[0]
