"""A lower confidence bound on ε or ρ, from a mechanism's outputs on two neighbouring tables.

(ε, δ)-privacy says that P(event) ≤ e^ε · Q(event) + δ for every event, either way round. ρ-zCDP says that
their Rényi divergence of each order α is at most α·ρ. A third of the outputs choose an event. The rest, which
had no part in that choice, measure it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

FALSE_ALARM = 1e-4  # The chance, at most, that one bound is above the true ε.
_ORDERS = np.array([1.01, 1.25, 1.5, 2, 2.5, 3, 4, 6, 8, 12])

Outputs = NDArray[np.float64]  # A row of numbers for each trial.


def lower_bound(one: Outputs, other: Outputs, delta: float, false_alarm: float = FALSE_ALARM) -> float:
    """On ε. Both have the same number of independent trials."""
    return _by_best_event(one, other, partial(clopper_pearson, delta=delta, false_alarm=false_alarm))


def lower_bound_on_rho(one: Outputs, other: Outputs, false_alarm: float = FALSE_ALARM) -> float:
    return _by_best_event(one, other, partial(renyi, false_alarm=false_alarm))


def _by_best_event(one: Outputs, other: Outputs, bound: Callable[[Any, Any, int], Any]) -> float:
    learn = len(one) // 3
    trials = len(one) - learn
    # A person who moves many counts by a little shows best along the line between the two means.
    line = one[:learn].mean(0) - other[:learn].mean(0)
    one, other = (np.column_stack([outputs, outputs @ line]) for outputs in (one, other))
    tree = DecisionTreeClassifier(max_leaf_nodes=32, min_samples_leaf=max(10, learn // 100), random_state=0)
    tree.fit(np.concatenate([one[:learn], other[:learn]]), np.repeat([0, 1], learn))
    leaves, nodes = [tree.apply(outputs) for outputs in (one, other)], tree.tree_.node_count
    seen = [np.bincount(side[:learn], minlength=nodes) for side in leaves]
    measured = [np.bincount(side[learn:], minlength=nodes) for side in leaves]

    # An event is the few leaves that most favour one table. Take the one that promises the best bound.
    events = []
    for p, q in ((0, 1), (1, 0)):
        order = np.argsort((seen[q] + 1) / (seen[p] + 1), kind="stable")
        promise = bound(seen[p][order].cumsum(), seen[q][order].cumsum(), learn)
        events.append((promise.max(), p, q, order[: promise.argmax() + 1]))
    _, p, q, event = max(events, key=lambda candidate: candidate[0])
    return float(bound(measured[p][event].sum(), measured[q][event].sum(), trials))


def clopper_pearson(often: Any, seldom: Any, trials: int, delta: float, false_alarm: float) -> Any:
    """ln((P − δ) / Q), or 0."""
    low, high = _limits(often, seldom, trials, false_alarm)
    return np.log(np.maximum((low - delta) / high, 1))


def renyi(often: Any, seldom: Any, trials: int, false_alarm: float) -> Any:
    """The greatest divergence of a coin of bias P from one of bias Q, over its order α, or 0."""
    low, high = (limit[..., np.newaxis] for limit in _limits(often, seldom, trials, false_alarm))
    p, q = np.where(low > high, low, 0.5), np.where(low > high, high, 0.5)
    moment = p**_ORDERS * q ** (1 - _ORDERS) + (1 - p) ** _ORDERS * (1 - q) ** (1 - _ORDERS)
    return np.where(p > q, np.log(moment) / (_ORDERS - 1) / _ORDERS, 0).max(-1)


def _limits(often: Any, seldom: Any, trials: int, false_alarm: float) -> tuple[Any, Any]:
    """Clopper and Pearson's exact one-sided limits: P's from below, and Q's from above."""
    low = np.where(often > 0, stats.beta.ppf(false_alarm / 2, often, trials - often + 1), 0)
    high = np.where(seldom < trials, stats.beta.isf(false_alarm / 2, seldom + 1, trials - seldom), 1)
    return low, high
