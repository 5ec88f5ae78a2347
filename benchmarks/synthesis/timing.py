"""The time of whole commands that make synthetic rows, with real cryptography."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import link, report
from benchmarks.relay import Relay
from benchmarks.release import GIVEN, Case, repeated, time_command, variant
from mpc.net.identity import create_identity
from release import load_spec
from release.privacy.account import Account

WIDE_COLUMNS, WIDE_ROWS = 40, 30_000
DELAY, RATE = 0.05, 100e6  # Seconds each way, and bits a second: the slow link of `benchmarks.link`.


def wide(folder: Path) -> Path:
    """Numbers from 0 to 99, each close to the one before it, and a class that follows the first."""
    folder.mkdir()
    random = np.random.default_rng(0)
    values = (
        random.integers(100, size=(WIDE_ROWS, 1))
        + random.integers(-15, 16, (WIDE_ROWS, WIDE_COLUMNS)).cumsum(1)
    ) % 100
    frame = pd.DataFrame(values).add_prefix("x")
    lines = [
        'parties = ["first", "second"]',
        "epsilon = 1.0",
        'id = "id"',
        'class = {column = "y", values = ["N", "Y"]}',
    ]
    for index, side in enumerate(link.SIDES):
        own = frame.iloc[:, index::2]
        lines += [f'columns.{name} = {{owner = "{side}", range = [0, 100]}}' for name in own]
        own.assign(y=np.where(frame.x0 < 30, "Y", "N")).to_csv(folder / f"{side}.csv", index_label="id")
    (folder / "spec.toml").write_text("\n".join(lines), "utf-8")
    return folder


def as_synthetic(data: Path, folder: Path) -> Path:
    """A copy of the spec that asks for rows, beside links to the files."""
    spec = variant(data / "spec.toml", GIVEN, folder)
    lines = [line for line in spec.read_text("utf-8").splitlines() if line.split("=")[0].strip() != "method"]
    spec.write_text("\n".join(['method = "synthetic"', *lines]), "utf-8")
    return folder


def longer(data: Path, rows: int, folder: Path) -> Path:
    """The same spec, with the people repeated."""
    as_synthetic(data, folder)
    id_column = load_spec(data / "spec.toml").id_columns[0]
    for party, side in enumerate(link.SIDES):
        (folder / f"{side}.csv").unlink()
        repeated(data / f"{side}.csv", id_column, Case(GIVEN, rows=rows), party, folder / f"{side}.csv")
    return folder


def local(label: str, data: Path, runs: int, e: float) -> report.Row:
    files = [data / f"{side}.csv" for side in link.SIDES]
    timed = [time_command(data / "spec.toml", files, data / f"out-{run}") for run in range(runs)]
    wall, processor, peaks, _ = zip(*timed, strict=True)
    seconds = statistics.median(wall)
    return {
        "command": f"`local`, {label}",
        "runs": runs,
        "seconds": seconds,
        "E": seconds / e,
        "CPU of both (E)": statistics.median(processor) / e,
        "peak MiB a party": max(peaks) / 2**20,
    }


def two_hosts(label: str, data: Path, scratch: Path, e: float) -> Iterator[report.Row]:
    for side in link.SIDES:
        Account(create_identity(side, scratch).key_path).set_cap(sys.float_info.max)  # Nothing is published.
    port = link.free_port()
    seconds = link.time_run(data, scratch, port, port)
    yield {"command": f"`run`, {label}, loopback", "runs": 1, "seconds": seconds, "E": seconds / e}
    with Relay(port, DELAY, RATE) as relay:
        seconds = link.time_run(data, scratch, port, relay.port)
    slow = f"{DELAY * 1000:g} ms each way at {RATE / 1e6:g} Mbit/s"
    yield {
        "command": f"`run`, {label}, {slow}",
        "runs": 1,
        "seconds": seconds,
        "E": seconds / e,
        "MB": sum(relay.bytes) / 1e6,
        "round trips": relay.round_trips,
    }
