"""Private set intersection and the outer join, beside bare openmined-psi on the same IDs in the same run.

openmined-psi has wheels for few platforms. Where it is not installed, only ours is timed.
"""

import importlib.metadata
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mpc
from benchmarks import report
from protocols import intersect, outer_join

JOIN_EPSILON = 0.02


def ours(first: list[str], second: list[str]) -> tuple[set[str], dict[str, Any]]:
    (is_common, _), row = _timed("distdiffgen", intersect, first, second)
    return {name for name, found in zip(first, is_common, strict=True) if found}, row


def hidden(first: list[str], second: list[str]) -> tuple[set[str], dict[str, Any]]:
    """Only someone who sees both parties' places can tell who is common."""
    join = partial(outer_join, epsilon=JOIN_EPSILON)
    (one, other), row = _timed("distdiffgen, outer_join", join, first, second)
    return {first[index] for index in one.places[(one.places >= 0) & (other.places >= 0)]}, row


def _timed(
    name: str, protocol: Callable[..., Any], first: list[str], second: list[str]
) -> tuple[tuple[Any, Any], dict[str, Any]]:
    def job(party: mpc.Party, ids: list[str]) -> tuple[Any, mpc.Usage]:
        with party.phase("matching") as cost:
            return protocol(party, ids), cost

    started = time.perf_counter()
    (result, cost), (other_result, other_cost) = mpc.run_pair(job, first, second)
    seconds, total = time.perf_counter() - started, cost + other_cost
    return (result, other_result), _row(name, seconds, total.cpu_seconds, total.bytes_sent)


def openmined(first: list[str], second: list[str]) -> tuple[set[str], dict[str, Any]]:
    """Both roles in one process, with no channel. Only the client learns the result."""
    from private_set_intersection import python as psi

    started, cpu_started = time.perf_counter(), time.process_time()
    client, server = psi.client.CreateWithNewKey(True), psi.server.CreateWithNewKey(True)
    setup = server.CreateSetupMessage(0.0, len(first), second, psi.DataStructure.RAW)
    request = client.CreateRequest(first)
    response = server.ProcessRequest(request)
    places = client.GetIntersection(setup, response)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    size = sum(message.ByteSize() for message in (setup, request, response))
    name = f"openmined-psi {importlib.metadata.version('openmined-psi')}"
    return {first[place] for place in places}, _row(name, seconds, cpu_seconds, size)


def _row(name: str, seconds: float, cpu_seconds: float, size: int) -> dict[str, Any]:
    return {"library": name, "seconds": seconds, "processor seconds": cpu_seconds, "MB": size / 1e6}


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.parser(__doc__)
    parser.add_argument("--ids", type=int, help="IDs a side (default: 100,000, or 500 with --quick)")
    args = parser.parse_args(argv)
    count = args.ids if args.ids is not None else 500 if args.quick else 100_000
    if count < 1:
        parser.error("--ids must be 1 or more")
    ids = [f"customer-{number:09d}" for number in range(count + count // 2)]
    first, second = ids[:count], ids[-count:]
    page = report.Report(args.out, "intersection", "Private set intersection", quick=args.quick)
    results = [ours(first, second), hidden(first, second)]
    try:
        results.append(openmined(first, second))
    except ImportError:
        page.note("openmined-psi is not installed: `pip install openmined-psi` adds it to the table.")
    for common, row in results:
        if common != set(first) & set(second):
            raise RuntimeError(f"{row['library']} found the wrong IDs")
    rows = [row for _, row in results]
    page.table(
        f"{count:,} IDs a side, half of them common",
        rows,
        "One run. Ours is `run_pair` with one process a party, key generation included, and both parties "
        "learn the result. openmined-psi plays both roles in one process, with no channel and no false "
        "positives, and only one party learns the result. Processor seconds add up both parties.",
    )
    page.note(
        f"`outer_join`, with its padding for ε = {JOIN_EPSILON}, {_against(rows[1], rows[0], '`intersect`')}"
    )
    if len(rows) == 3:
        page.note(f"Our intersection {_against(rows[0], rows[2], 'openmined-psi')}")


def _against(row: dict[str, Any], other: dict[str, Any], name: str) -> str:
    wall, cpu = (row[key] / other[key] for key in ("seconds", "processor seconds"))
    return f"takes {wall:.2f} times {name}'s time, and {cpu:.2f} times its processor time."


if __name__ == "__main__":
    report.run(main)
