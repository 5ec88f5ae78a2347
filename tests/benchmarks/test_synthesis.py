"""The benchmark of synthetic rows runs, and its comparisons mean what they say."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks import suite_tables
from benchmarks.synthesis import curator, makers, timing
from benchmarks.synthesis.__main__ import main
from release.methods.synthetic import model


def test_a_quick_run_beats_independent_columns_where_they_are_related(tmp_path, monkeypatch):
    monkeypatch.setattr(model, "ROWS", 2048)
    main(["--quick", "--only", "suite", "--out", str(tmp_path)])
    spam, small = json.loads((tmp_path / "synthesis-suite.json").read_text("utf-8"))["tables"][
        "Varied tables"
    ]
    assert (spam["table"], small["held out"]) == ("spam", "yes")
    assert spam["ratio"] == pytest.approx(spam["pairs"] / spam["independent"], abs=0.006)
    assert spam["ratio"] < 0.85


def test_the_real_rows_score_as_no_distance():
    problem = suite_tables.small()
    found = makers.scores(problem, makers.real_rows(problem))
    assert [found[measure] for measure in ("pairs", "triples", "Kolmogorov")] == [0, 0, 0]
    assert found["boosting"] > 70


def test_an_environment_without_aim_is_named():
    with pytest.raises(ValueError, match=r"aim\.txt"):
        makers.aim(Path(sys.executable), suite_tables.small(), 1.0, 0)


def test_aims_scores_are_kept_for_the_same_rows_and_budget_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(makers, "aim", lambda python, problem, epsilon, number: None)
    monkeypatch.setattr(makers, "scores", lambda problem, made: {"pairs": 3.5})
    problem = suite_tables.small()
    for _ in range(2):
        curator.run(Path(sys.executable), problem, 1.0, tmp_path)
    assert [run["pairs"] for run in curator.stored(problem, 1.0, tmp_path)] == [3.5, 3.5]
    assert not curator.stored(problem, 0.5, tmp_path)
    assert not curator.stored(suite_tables.exclusive_or(), 1.0, tmp_path)


def test_lengthening_the_data_leaves_its_files_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "WIDE_ROWS", 10)
    data = timing.wide(tmp_path / "wide")
    before = (data / "first.csv").read_text()
    longer = timing.longer(data, 25, tmp_path / "longer")
    assert (data / "first.csv").read_text() == before
    assert len((longer / "first.csv").read_text().splitlines()) == 26
    assert timing.load_spec(longer / "spec.toml").method == "synthetic"
