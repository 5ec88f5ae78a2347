import json
import subprocess
import sys

import pytest

from benchmarks.peers import tables
from benchmarks.peers.contest import CONTESTANTS, ROOT, Figures, compete
from benchmarks.peers.workloads import Workload

BY_NAME = {contestant.name: contestant for contestant in CONTESTANTS}
COMPARISON = Workload("Comparison", "greater", {"bits": 64}, [[2, 1], [1, 1], [1, 2], [3, 2]])


def test_a_quick_run_without_peers_checks_ours_and_phe(tmp_path):
    command = [sys.executable, "-m", "benchmarks.peers", "--quick", "--out", tmp_path]
    subprocess.run([*command, "--environments", tmp_path / "none"], cwd=ROOT, check=True, capture_output=True)
    found = json.loads((tmp_path / "peers.json").read_text("utf-8"))["tables"]
    summary = found["Summary"]
    best = [row["Best Paillier peer"] for row in summary]
    assert all(name.startswith("phe") and name.endswith("(some did not run)") for name in best[:3])
    assert best[3:] == ["none (some did not run)", "none"]
    for workload in summary:
        for row in found[workload["Workload"]]:
            present = row["Contestant"].startswith(("ours", "phe"))
            assert row["Result"] == ("correct" if present else "absent")
            assert (row["Warm traffic, kB"] is not None) == present
    scalar = {row["Contestant"]: row for row in found[summary[0]["Workload"]]}
    # A ciphertext of 256 bytes for each of 301 entries, though 200 were run, one in reply, and two shares.
    extrapolated = scalar["phe, a row at a time (extrapolated)"]
    assert extrapolated["Warm traffic, kB"] == pytest.approx((302 * 256 + 4) / 1000)


def answers(*results):
    laps = [[10, 100, None], *([2**run, 3**run, result] for run, result in enumerate(results))]
    return f"echo '{json.dumps({'laps': laps, 'version': '1.0'})}' > \"$3\""


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in peer is a shell script")
@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        (answers(True, False, False, True), Figures(11, 4, 101, 9, "1.0", False)),
        (answers(True, False, False, False), "failed: wrong result"),
        (answers(True, False), "failed: wrong result"),
        ("echo Traceback >&2; echo ImportError: jax >&2; exit 1", "failed with status 1: ImportError: jax"),
        ("exit 0", "failed: No such file or directory"),
    ],
)
def test_only_a_peer_that_is_right_in_every_run_gets_figures(tmp_path, script, outcome):
    python = tmp_path / "spu" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    assert compete(BY_NAME["SPU Cheetah"], COMPARISON, 1024, tmp_path) == outcome


def test_the_ratio_is_to_the_best_paillier_peer_and_every_loss_is_shown():
    outcomes = {
        BY_NAME[name]: Figures(cold, warm, 8000, traffic, "1.0", False)
        for name, cold, warm, traffic in [
            ("ours, subgroup keys", 40, 10, 6000),
            ("ours, textbook keys", 30, 60, 6000),
            ("TNO, whole protocol", 90, 50, 6000),
            ("TNO, DGK steps only", 90, 30, 2000),
            ("SPU Cheetah", 10, 5, 9000),
        ]
    }
    row = tables.summary(COMPARISON, outcomes, unit=2)
    assert (row["Ours, E"], row["Best Paillier peer"]) == (5, "TNO, DGK steps only")
    assert (row["Peer / ours"], row["Peer / ours with textbook keys"]) == (3, 0.5)
    assert [list(row.values())[1:] for row in tables.losses(COMPARISON, outcomes, unit=2)] == [
        ["TNO, DGK steps only", None, None, 3, None],
        ["SPU Cheetah", 2, 4, None, None],
    ]
