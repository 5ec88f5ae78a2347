"""Time `distdiffgen local` as a whole command and by phase, in seconds and in E.

E is one `phe` encryption at the spec's key size, timed in the same run. The spec runs as it is, and again
with a small fixed table. Peak memory is that of the largest process, and needs Linux or macOS.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from benchmarks import adult, report
from release import Release, Spec, load_spec
from release.session.one_machine import run_local

SMALL_TABLE = {"specializations": 9, "max_cells": 500}
# Reports the peak of its descendants alone: a child of this large process would inherit its figure.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


def time_command(spec: Path, files: list[Path], out: Path) -> tuple[float, float]:
    """Seconds, and peak bytes in one process."""
    command = [sys.executable, "-m", "release", "local", spec, *files, "--out", out]
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        raise ValueError(done.stderr.strip())
    return time.perf_counter() - started, int(done.stdout)


def by_phase(spec: Spec, files: list[Path], out: Path, e: float) -> Iterator[dict[str, Any]]:
    release, meters = run_local(spec, files[0], files[1])
    for name in meters[0].phases:
        if name != "other":
            first, second = (meter.phases[name] for meter in meters)
            both = first + second
            yield {
                "phase": name,
                "seconds": first.seconds,
                "E": first.seconds / e,
                "CPU of both (E)": both.cpu_seconds / e,
                "MB": both.bytes_sent / 1e6,
                "rounds": max(first.rounds, second.rounds),
                "encryptions": both.encryptions,
                "decryptions": both.decryptions,
            }
    started = time.perf_counter()
    release.save(out)
    seconds = time.perf_counter() - started
    yield {"phase": "writing", "seconds": seconds, "E": seconds / e}


def repeated(source: Path, id_column: str, rows: int, target: Path) -> Path:
    """The same people over and over under new IDs, cut off at `rows`."""
    people = pd.read_csv(source, dtype=str, keep_default_na=False)
    place = people[id_column].rank().astype(int) - 1
    with target.open("w", encoding="utf-8", newline="") as file:
        for start in range(0, rows, len(people)):
            copy = people.assign(**{id_column: place + start})
            copy[place + start < rows].to_csv(file, header=start == 0, index=False)
    return target


def with_small_table(spec: Path, folder: Path) -> Path:
    """A copy of the spec in `folder` with SMALL_TABLE's settings, and links to its hierarchy files."""
    folder.mkdir()
    for neighbour in spec.parent.iterdir():
        if neighbour.name != spec.name:
            (folder / neighbour.name).symlink_to(neighbour.resolve())
    lines = [
        line
        for line in spec.read_text("utf-8-sig").splitlines()
        if line.split("=")[0].strip() not in SMALL_TABLE
    ]
    settings = [f"{name} = {value}" for name, value in SMALL_TABLE.items()]
    (folder / spec.name).write_text("\n".join(settings + lines), "utf-8")
    return folder / spec.name


def main() -> None:
    parser = report.parser(__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="SPEC FIRST SECOND, in place of Adult"
    )
    adult.add_data_arguments(parser)
    parser.add_argument("--runs", type=int, default=5, help="of the files as they are (default: %(default)s)")
    parser.add_argument(
        "--rows",
        type=int,
        nargs="+",
        default=[],
        help="also run once with the rows repeated to each of these",
    )
    parser.add_argument(
        "--small-rows", type=int, nargs="+", default=[], help="the same, for the small table only"
    )
    args = parser.parse_args()
    if len(args.files) not in (0, 3) or args.runs < 1:
        parser.error("give a spec and both parties' files, or none of them; and at least one run")
    spec_path, *files = args.files or [adult.data_folder(args) / name for name in adult.FILES[:3]]
    spec, data = (
        load_spec(spec_path),
        spec_path.resolve().parent.name if args.files else adult.data_name(args),
    )
    page = report.Report(args.out, "release", "The whole command", quick=args.quick)
    e = report.encryption_seconds(spec.key_bits)
    page.note(
        f"Data: {data}, ε = {spec.epsilon}. {spec.key_bits}-bit {spec.keys} keys: E = {e * 1000:.1f} ms."
    )

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        specs = {
            "as given": spec_path,
            "9 specializations, 500 cells": with_small_table(spec_path, scratch / "small"),
        }
        cases = [(label, None, args.runs) for label in specs] if not args.quick else [("as given", None, 1)]
        cases += [(label, rows, 1) for rows in args.rows for label in specs]
        cases += [(list(specs)[1], rows, 1) for rows in args.small_rows]
        results = []
        for case, (label, rows, runs) in enumerate(tqdm(cases, disable=None)):
            inputs = [
                repeated(f, spec.id_columns[0], rows, scratch / f"{i}.csv") if rows else f
                for i, f in enumerate(files)
            ]
            outs = [scratch / f"out-{case}-{run}" for run in range(runs)]
            seconds, memory = zip(*(time_command(specs[label], inputs, out) for out in outs), strict=True)
            results.append(
                {
                    "spec": label,
                    "rows": rows or "as given",
                    "runs": runs,
                    "cells": statistics.median_low(Release.load(out).outcome.cut.cells for out in outs),
                    "seconds": statistics.median(seconds),
                    "E": statistics.median(seconds) / e,
                    "slowest (E)": max(seconds) / e,
                    "peak MiB": max(memory) / 2**20,
                }
            )
        page.table(
            "Whole command", results, f"Medians of wall time, with {os.cpu_count()} cores for both parties."
        )
        page.table(
            "By phase",
            list(by_phase(spec, files, scratch / "phases", e)),
            "One more run of the spec as given, on the first party's clock, without starting Python. "
            "Keys are made during reading and matching.",
        )


if __name__ == "__main__":
    report.run(main)
