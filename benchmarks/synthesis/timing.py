"""The time of whole commands that make synthetic rows, with real cryptography."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import link, report
from benchmarks.relay import Relay
from benchmarks.release import repeated, time_command, with_settings
from mpc.net.identity import create_identity
from release import load_spec

WIDE_COLUMNS, WIDE_ROWS = 40, 30_000
DELAY, RATE = 0.05, 100e6  # Seconds each way, and bits a second: the slow link of `benchmarks.link`.


def wide(folder: Path) -> Path:
    """Numbers from 0 to 99, each close to the one before it, and a class that follows the first."""
    folder.mkdir()
    random = np.random.default_rng(0)
    values = (random.integers(100, size=(WIDE_ROWS, 1)) + random.integers(-15, 16, (WIDE_ROWS, WIDE_COLUMNS)).cumsum(1)) % 100
    frame = pd.DataFrame(values).add_prefix("x")
    lines = ['parties = ["first", "second"]', "epsilon = 1.0", 'id = "id"', 'class = {column = "y", values = ["N", "Y"]}']
    for index, side in enumerate(link.SIDES):
        own = frame.iloc[:, index::2]
        lines += [f'columns.{name} = {{owner = "{side}", range = [0, 100]}}' for name in own]
        own.assign(y=np.where(frame.x0 < 30, "Y", "N")).to_csv(folder / f"{side}.csv", index_label="id")
    (folder / "spec.toml").write_text("\n".join(lines), "utf-8")
    return folder


def as_synthetic(data: Path, folder: Path) -> Path:
    return with_settings(data / "spec.toml", folder, {"method": '"synthetic"'}).parent


def longer(data: Path, rows: int, folder: Path) -> Path:
    """The same spec, with the people repeated."""
    as_synthetic(data, folder)
    for side in link.SIDES:
        (folder / f"{side}.csv").unlink()
        repeated(data / f"{side}.csv", load_spec(data / "spec.toml").id_columns[0], rows, folder / f"{side}.csv")
    return folder


def local(label: str, data: Path, runs: int, e: float) -> report.Row:
    files = [data / f"{side}.csv" for side in link.SIDES]
    timed = [time_command(data / "spec.toml", files, data / f"out-{run}") for run in range(runs)]
    seconds, peak = statistics.median(each for each, _ in timed), max(each for _, each in timed)
    return {"command": f"`local`, {label}", "runs": runs, "seconds": seconds, "E": seconds / e, "peak MiB": peak / 2**20}


def two_hosts(label: str, data: Path, scratch: Path, e: float) -> Iterator[report.Row]:
    for side in link.SIDES:
        create_identity(side, scratch)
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
