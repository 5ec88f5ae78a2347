"""The accuracy suite runs, and its tables mean what they say."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks import suite, suite_tables


def test_a_quick_run_compares_both_methods(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "HEIGHTS", (3, 4, 5))
    suite.main(["--quick", "--epsilon", "1", "--workers", "1", "--out", str(tmp_path)])
    tables = json.loads((tmp_path / "suite.json").read_text("utf-8"))["tables"]
    for group, name in ("Development", "spam"), ("Held out", "small"):
        (row,) = tables[group]
        assert row["table"] == name and row["best h"] in suite.HEIGHTS
        assert row["majority"] + 5 < min(row["default"], row["one owner"], row["paper"])
        assert row["lead"] == pytest.approx(row["default"] - row["paper"], abs=0.011)


def test_a_hidden_join_covers_the_same_people_among_strangers():
    problem = suite_tables.small().with_strangers()
    assert (len(problem.first), len(np.intersect1d(problem.first.ids, problem.second.ids))) == (3000, 2000)
    assert not problem.second.classes.any()
    (row,) = suite.hide("small", suite_tables.small, [5], 2)
    assert row["hidden join"] > 60


def test_an_unknown_table_is_named():
    with pytest.raises(ValueError, match="no table is called jbos"):
        suite.main(["--only", "jbos"])


def test_every_value_lies_in_its_grid_position():
    values = pd.Series([-3.21, 0.0, 0.07, 4.5, np.nan, 1.13])
    problem = suite_tables.from_frame(pd.DataFrame({"x": values, "name": list("abcdef")}), [0, 1] * 3)
    grid = problem.spec.columns[0].domain
    for at, row in zip(problem.first.positions["x"], problem.second.positions["name"], strict=True):
        assert at == grid.intervals if row == 4 else float(grid.value(int(at))) == values[row]
