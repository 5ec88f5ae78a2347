"""Our protocols beside phe, HEU, TNO's comparison and SPU, on the same inputs, with every result checked.

`make peers` installs the other libraries. One that is not installed is reported as absent.
"""

import os
import statistics
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.peers import tables
from benchmarks.peers.contest import CONTESTANTS, compete
from benchmarks.peers.workloads import workloads


def main() -> None:
    modules = list(dict.fromkeys(contestant.module for contestant in CONTESTANTS))
    parser = report.parser(__doc__)
    parser.prog = "python -m benchmarks.peers"
    parser.add_argument(
        "--only", nargs="+", choices=modules, default=modules, help="leave out the other peers"
    )
    parser.add_argument(
        "--environments",
        type=Path,
        default=Path(".peers"),
        metavar="FOLDER",
        help="holds the virtual environments heu, tno and spu (default: %(default)s)",
    )
    args = parser.parse_args()
    page = report.Report(args.out, "peers", "Beside other libraries", quick=args.quick)
    key_bits, cores = 1024 if args.quick else 2048, _pin()

    results, units = [], []
    for workload in workloads(args.quick):
        outcomes: tables.Outcomes = {}
        for who in CONTESTANTS:
            if workload.protocol in who.protocols and who.module in ("ours", *args.only):
                print(f"{workload.title}: {who.name}", file=sys.stderr, flush=True)
                units.append(report.encryption_seconds(key_bits, repeats=5))
                outcomes[who] = compete(who, workload, key_bits, args.environments)
        results.append((workload, outcomes))
    unit = statistics.median(units)

    page.note(
        f"Keys have {key_bits} bits. Time is both parties' processor time, {cores}, with the result opened. "
        f"E is one `phe` encryption: {unit * 1000:.3g} ms, the median of a timing before each contestant "
        f"({min(units) * 1000:.3g} to {max(units) * 1000:.3g} ms). Cold is one run with its keys and tables, "
        "and varies with the luck of the search for primes. Warm is the median of later runs. "
        "Traffic is both ways. `docs/research/benchmarks.md` tells how each peer is tuned."
    )
    page.table(
        "Summary",
        [tables.summary(*result, unit) for result in results],
        "Warm. Ours has the default subgroup keys. A ratio above 1 is in our favour.",
    )
    lost = [row for result in results for row in tables.losses(*result, unit)]
    caption = "Our cost with default keys over the peer's, wherever the peer's is lower."
    page.table("Where we lose", lost, caption if lost else "Nowhere, among the peers that ran.")
    for workload, outcomes in results:
        page.table(workload.title, list(tables.details(outcomes, unit)))
    page.table(
        "Security assumptions",
        list(tables.assumptions([outcomes for _, outcomes in results])),
        "All have two semi-honest parties.",
    )
    if any(
        isinstance(outcomes[who], str) for _, outcomes in results for who in outcomes if who.module == "ours"
    ):
        sys.exit("error: one of our own protocols failed; its table says how")


def _pin() -> str:
    """Keep this process and its children to one core, where the system allows."""
    if not hasattr(os, "sched_setaffinity"):
        return "on any core"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return "pinned to one core"


if __name__ == "__main__":
    report.run(main)
