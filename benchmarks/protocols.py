"""Time every public protocol on small and large inputs.

Times are both parties' processor time, with keys, tables and transfers ready, and the result opened and
checked.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

import protocols as p
from benchmarks import report
from mpc import Measurement, Party, Usage, run_pair


@dataclass(frozen=True)
class Case:
    protocol: str
    size: str
    job: Callable[[Party, Any], Any]
    inputs: Any
    is_right: Callable[[Any], Any]


def scalar_product(size: str, inputs: Any, **options: Any) -> Case:
    expected = inputs[0].astype(object).T @ inputs[1].astype(object)
    return Case(
        "scalar_product",
        " × ".join(f"{length:,}" for length in inputs.shape[1:]) + f" {size}",
        lambda party, own: p.reveal(party, p.scalar_product(party, own, **options)),
        inputs,
        lambda result: np.all(abs(result - expected) < 1e-6),
    )


def cross_tabulate(rows: int, shape: tuple[int, int], classes: int, epsilon: float | None = None) -> Case:
    *codes, groups = np.random.default_rng(rows).integers(0, (*shape, classes), (rows, 3)).T
    expected = np.zeros((*shape, classes), int)
    np.add.at(expected, (*codes, groups), 1)
    options: dict[str, Any] = {"shape": shape}
    if classes > 1:
        options |= {"groups": groups, "group_count": classes}

    def job(party: Party, own: Any) -> Any:
        if epsilon:
            return p.noisy_cross_tabulate(party, own, epsilon=epsilon, **options)
        return p.reveal(party, p.cross_tabulate(party, own, **options))

    return Case(
        "noisy_cross_tabulate" if epsilon else "cross_tabulate",
        f"{rows:,} rows, {shape[0]:,} × {shape[1]:,}" + (f", {classes} classes" if classes > 1 else ""),
        job,
        codes,
        lambda result: (
            abs(result.reshape(expected.shape) - expected).max() <= (30 / epsilon if epsilon else 0)
        ),
    )


def marginals(rows: int, columns: int, size: int) -> Case:
    codes = np.random.default_rng(rows).integers(size, size=(2, columns, rows))
    first, second = ({f"{owner}{i}": own for i, own in enumerate(codes[owner])} for owner in (0, 1))
    tables = [(a, b) for a in first for b in second]
    expected = [np.bincount(first[a] * size + second[b], minlength=size**2) for a, b in tables]
    sizes = dict.fromkeys(first, size), dict.fromkeys(second, size)
    return Case(
        "noisy_marginals",
        f"{rows:,} rows, {len(tables)} tables of {size} × {size}",
        partial(p.noisy_marginals, sizes=sizes, tables=tables, rho=0.02),
        [first, second],
        lambda noisy: np.allclose([table.counts.ravel() for table in noisy], expected, rtol=0, atol=50),
    )


def greater(count: int, bits: int, using: str) -> Case:
    inputs = np.random.default_rng(count).integers(0, 1 << bits, (2, count))

    def job(party: Party, own: Any) -> Any:
        return p.reveal(party, p.greater(party, own, bits=bits, using=using))

    return Case(
        f"greater, {using}",
        f"{count:,} of {bits} bits",
        job,
        inputs,
        partial(np.array_equal, np.greater(*inputs)),
    )


# What each call computes from the two parties' arrays: on shares, and in numpy.
ON_SHARES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "less_than": (p.less_than, np.less),
    "multiply": (p.multiply, np.multiply),
    "matmul": (p.matmul, np.matmul),
    "is_zero": (lambda party, a, b, **way: p.is_zero(party, a - b, **way), np.equal),
    "clip": (lambda party, a, b, **way: p.clip(party, a - b, -9, 9, **way), lambda a, b: (a - b).clip(-9, 9)),
    "divide": (
        lambda party, a, b, **way: p.divide(party, a, b + 1, digits=0, **way),
        lambda a, b: a // (b + 1),
    ),
    "sqrt": (
        lambda party, a, b, **way: p.sqrt(party, a + b, digits=0, **way),
        lambda a, b: np.sqrt(a + b) // 1,
    ),
    "argmax": (lambda party, a, b, **way: p.argmax(party, a + b, **way), lambda a, b: np.argmax(a + b)),
    "sort": (lambda party, a, b, **way: p.sort(party, a + b, **way), lambda a, b: np.sort(a + b)),
}


def on_shares(name: str, count: int, bits: int, using: str) -> Case:
    inputs, (call, plain) = np.random.default_rng(count).integers(0, 1 << bits, (2, count)), ON_SHARES[name]

    def job(party: Party, own: Any) -> Any:
        return p.reveal(party, call(party, *p.share(party, own, bits=bits), using=using))

    size = f"{count:,} of {bits} bits"
    return Case(f"{name}, {using}", size, job, inputs, partial(np.array_equal, plain(*inputs)))


def choice(count: int, high: int, epsilon: float, method: str) -> Case:
    scores = np.random.default_rng(count).integers(0, high, (2, count))
    options: dict[str, Any] = {"epsilon": epsilon, "sensitivity": 1, "bounds": (0, high), "method": method}
    return Case(
        f"exponential_mechanism, {method}",
        f"{count:,} a side, scores to {high:,}, ε = {epsilon}",
        partial(p.exponential_mechanism, **options),
        scores,
        lambda winner: scores[winner] > scores.max() - 80 / epsilon,
    )


def random_below(bits: int) -> Case:
    def job(party: Party, own: int) -> Any:
        first, second = p.share(party, own, bits=bits)
        return p.reveal(party, p.random_below(party, first + second + 1))

    return Case(
        "random_below", f"{bits:,} bits", job, [1 << (bits - 1), 5], lambda r: 0 <= r <= 5 + 2 ** (bits - 1)
    )


def cases(quick: bool) -> Iterator[Case]:
    draw, many = np.random.default_rng(0), 100 if quick else 100_000
    for length in (10, many):
        yield scalar_product("bits", draw.integers(0, 2, (2, length)), bits=1)
    yield scalar_product("of 32 bits", draw.integers(0, 2**32, (2, many // 10)), bits=32)
    decimals = draw.uniform(-100, 100, (2, many // 10)).round(4)
    yield scalar_product("signed, with 4 decimals", decimals, bits=7, signed=True, digits=4)
    for shape in [(10, 30), (many // 10, 5)]:
        yield scalar_product(
            "signed, of 12 bits", draw.integers(-4095, 4096, (2, *shape)), bits=12, signed=True
        )
    yield cross_tabulate(10, (2, 2), 1)
    yield cross_tabulate(many // 2, (8, 8), 10, epsilon=1)
    if not quick:
        yield from (cross_tabulate(20_000, shape, 1) for shape in [(1, 5000), (300, 300)])
        yield cross_tabulate(1_000_000, (10, 20), 2)
    yield marginals(many // 10, 5, 4)
    yield from (greater(1, 32, "paillier"), greater(many, 32, "transfers"))
    for name in ON_SHARES:
        few, bits = (2, 3) if quick else (4, 24)
        yield from (on_shares(name, few, bits, using) for using in ("paillier", "transfers"))
        if not quick:
            yield on_shares(name, many // 10, bits, "transfers")
    yield from (choice(count, 10**6, 1, "default") for count in (1, many))
    yield choice(3 if quick else 10, 1000, 0.1, "paper")
    yield from (random_below(bits) for bits in ((32,) if quick else (32, 3000)))
    yield Case("equal", "1 MB", p.equal, [bytes(10**6)] * 2, bool)


def measure(case: Case, key_bits: int, keys: str, runs: int) -> Usage:
    def job(party: Party, own: Any) -> Usage:
        costs: list[Usage] = []
        started = time.process_time()
        while len(costs) < 2 or (
            len(costs) <= runs and party.announce(0, time.process_time() - started < 1, 2)
        ):
            with party.phase(str(len(costs))) as cost:
                result = case.job(party, own)
            if not case.is_right(result):
                raise RuntimeError(f"{case.protocol} gave a wrong result")
            costs.append(cost)
        return sorted(costs[1:], key=lambda cost: cost.cpu_seconds)[(len(costs) - 2) // 2]

    return Measurement(run_pair(job, *case.inputs, key_bits=key_bits, keys=keys, insecure_keys=True)).total


def main() -> None:
    parser = report.parser(__doc__)
    parser.add_argument("--key-bits", type=int, help="default: 2048, or 768 with --quick")
    parser.add_argument(
        "--keys", choices=["subgroup", "textbook"], default="subgroup", help="default: %(default)s"
    )
    args = parser.parse_args()
    args.key_bits = args.key_bits or (768 if args.quick else 2048)
    page = report.Report(args.out, "protocols", "Every protocol, small and large", quick=args.quick)
    e, rows = report.encryption_seconds(args.key_bits), []
    for case in tqdm(list(cases(args.quick)), disable=None):
        cost = measure(case, args.key_bits, args.keys, 1 if args.quick else 5)
        rows.append(
            {
                "protocol": case.protocol,
                "input": case.size,
                "ms": cost.cpu_seconds * 1000,
                "E": cost.cpu_seconds / e,
                "kB": cost.bytes_sent / 1000,
                "rounds": cost.rounds,
                "encryptions": cost.encryptions,
                "decryptions": cost.decryptions,
            }
        )
    page.table(
        "Warm calls",
        rows,
        f"Both parties' processor time for a repeated call, opened and checked. {args.key_bits}-bit "
        f"{args.keys} keys; E, one `phe` encryption, is {e * 1000:.2f} ms.",
    )


if __name__ == "__main__":
    report.run(main)
