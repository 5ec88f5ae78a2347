"""Private set intersection, beside bare openmined-psi on the same IDs in the same run.

openmined-psi has wheels for few platforms. Where it is not installed, only ours is timed.
"""

import importlib.metadata
import time
from collections.abc import Sequence
from typing import Any

import mpc
from benchmarks import report
from protocols import intersect


def ours(first: list[str], second: list[str]) -> tuple[set[str], dict[str, Any]]:
    def job(party: mpc.Party, ids: list[str]) -> tuple[Any, mpc.Usage]:
        with party.phase("intersecting") as cost:
            return intersect(party, ids), cost

    started = time.perf_counter()
    (is_common, cost), (_, other_cost) = mpc.run_pair(job, first, second)
    seconds, total = time.perf_counter() - started, cost + other_cost
    common = {name for name, found in zip(first, is_common, strict=True) if found}
    return common, _row("distdiffgen", seconds, total.cpu_seconds, total.bytes_sent)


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
    results = [ours(first, second)]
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
    if len(rows) == 2:
        wall, cpu = (rows[0][key] / rows[1][key] for key in ("seconds", "processor seconds"))
        page.note(
            f"Ours takes {wall:.2f} times openmined-psi's time, and {cpu:.2f} times its processor time."
        )


if __name__ == "__main__":
    report.run(main)
