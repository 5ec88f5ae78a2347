"""`count` keeps the total, is never negative, and is nearer the truth than `noisy_count` is."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from release.methods.estimate import estimate


def with_noise(true, deviation):
    return true + np.random.default_rng(1).laplace(0, deviation / 2**0.5, true.shape).round().astype(np.int64)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(st.integers(1, 3), min_size=1, max_size=3),
    st.sampled_from([0.0, 0.01, 3.0, 50_000.0]),
    st.data(),
)
def test_any_table_gives_whole_counts_with_its_total(shape, deviation, data):
    size = int(np.prod(shape)) * 2
    values = st.integers(-5, 5) | st.integers(-100_000, 20_000_000)
    noisy = np.array(data.draw(st.lists(values, min_size=size, max_size=size))).reshape(-1, 2)
    counts = estimate(noisy, tuple(shape), deviation)
    assert counts.shape == noisy.shape and counts.dtype == np.int64
    assert counts.min() >= 0 and counts.sum() == max(noisy.sum(), 0)


def test_without_noise_the_counts_stand():
    true = np.random.default_rng(0).choice([0, 1, 7, 90_000], (60, 3))
    assert np.array_equal(estimate(true, (3, 1, 4, 5), 1e-30), true)


def test_a_sparse_table_with_structure_loses_most_of_its_noise():
    random = np.random.default_rng(0)
    means = np.full(2, 1.0)
    for _ in range(5):
        means = random.dirichlet([1] * 4, 2).T.reshape(4, *[1] * (means.ndim - 1), 2) * means
    true = random.poisson(2000 * means).reshape(-1, 2)
    noisy = with_noise(true, 10)
    assert abs(estimate(noisy, (4,) * 5, 10) - true).sum() < 0.45 * abs(noisy.clip(0) - true).sum()


def test_a_pattern_that_the_model_cannot_fit_survives():
    parity = np.indices((2,) * 6).sum(axis=0).reshape(-1, 2) % 2
    counts = estimate(with_noise(200 * parity, 10), (2,) * 5, 10)
    assert np.array_equal(counts.argmax(axis=1), parity.argmax(axis=1))
    assert abs(counts - 200 * parity).mean() < 10
