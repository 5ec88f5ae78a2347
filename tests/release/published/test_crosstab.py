import math

import numpy as np
import pandas as pd
import pytest

import release
from release import UserError
from release.cli import main
from release.published.margins import margin, reach


def test_sums_come_in_the_order_asked_for(made_up):
    result = made_up()
    assert result.crosstab("Approved", "sex", "job").to_dict("split", index=False) == {
        "columns": ["approved", "sex", "job", "noisy_count", "margin"],
        "data": [
            ["Y", "Any", "Professional", 130, 7],
            ["Y", "Any", "Artist", 20, 7],
            ["N", "Any", "Professional", 7, 7],
            ["N", "Any", "Artist", 90, 7],
        ],
    }
    assert result.crosstab().to_dict("records") == [{"noisy_count": 247, "margin": 14}]


def test_a_column_named_margin_keeps_its_name(made_up):
    result = made_up({"class": {"column": "margin", "values": ["Y", "N"]}})
    assert result.crosstab("margin").iloc[0].to_dict() == {"margin": "Y", "noisy_count": 150, "margin_": 10}


def test_columns_that_were_left_whole_may_be_many(made_up):
    columns = {f"c{number}": {"owner": "bank", "values": ["x", "y"]} for number in range(100)}
    result = made_up({"columns": columns}, {"c70": [1]}, [1, 2, 3, 4])
    assert result.crosstab(*columns)["noisy_count"].tolist() == [3, 7]


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["salry"], "did you mean 'salary'"), (["job", "JOB"], "twice"), ([["job"]], "not in a list")],
)
def test_a_wrong_column_is_named(made_up, columns, message):
    with pytest.raises(UserError, match=message):
        made_up().crosstab(*columns)


def test_the_command_prints_csv(made_up, tmp_path, capfd):
    made_up().save(tmp_path / "out")
    assert main(["crosstab", str(tmp_path / "out"), "salary"]) == 0
    assert capfd.readouterr().out == 'salary,noisy_count,margin\n"[18, 30)",110,10\n"[30, 99]",137,10\n'


@pytest.mark.parametrize("noise", ["Laplace", "Gaussian"])
@pytest.mark.parametrize("terms", [1, 2, 5, 40])
def test_the_margin_covers_whole_noise_95_times_in_100(noise, terms):
    """By exact convolution, from noise that is nearly always 0 to noise that is nearly continuous."""
    for scale in np.geomspace(0.1, 30, 50):
        size = 2 ** math.ceil(math.log2(60 * (scale + 1) * math.sqrt(terms)))
        values = np.fft.fftfreq(size, 1 / size)
        one = np.exp(-abs(values) / scale if noise == "Laplace" else -((values / scale) ** 2) / 2)
        one /= one.sum()
        total = np.fft.irfft(np.fft.rfft(one) ** (2 * terms))  # Each party adds a sample.
        covered = total[abs(values) <= margin(math.sqrt(2 * one @ values**2), terms)].sum()
        assert 0.95 <= covered <= (0.97 if scale > 20 else 1.001)


def test_the_margin_covers_the_papers_noise():
    noise = np.random.default_rng(0).laplace(size=(8, 100_000)).cumsum(axis=0)
    for terms, sums in enumerate(noise, 1):
        assert 0.947 < (abs(sums) <= reach(math.sqrt(2), terms)).mean() < 0.96  # Seeded: no false alarms.


def test_the_margins_of_a_release_cover_the_truth():
    """Each share is of 2,000 independent sums, and leaves its band once in 100,000 runs."""
    generator, codes = np.random.default_rng(0), [f"v{number}" for number in range(2000)]
    rows = pd.DataFrame({"x": generator.choice(codes, 3000), "y": generator.choice(codes[:3], 3000)})
    columns = {
        "x": {"owner": "a", "values": codes, "cut": codes},
        "y": {"owner": "b", "values": codes[:3], "cut": codes[:3]},
    }
    spec = {"parties": ["a", "b"], "epsilon": 0.2, "id": "id", "columns": columns}
    result = release.simulate(spec, *[rows.rename_axis("id")] * 2)
    for names in (["x"], ["x", "y"]):
        table = result.crosstab(*names)
        truth = (
            table[names].astype(str).merge(rows.value_counts(names).reset_index(), "left")["count"].fillna(0)
        )
        assert 0.93 < (abs(table["noisy_count"] - truth) <= table["margin"]).mean() < 0.98
