"""Models trained on synthetic rows, to predict the class or any other column of real ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from release import limits
from release.errors import UserError
from release.methods.synthetic.plan import domains_of
from release.published import evaluate as tables
from release.published.crosstab import spelled
from release.published.evaluate import Evaluation, Fit, Score
from release.published.synthetic import fidelity, rows
from release.published.synthetic.fidelity import Rows
from release.spec import Spec
from release.spec.domains import Domain
from release.text import quote

_STOPPING_ROWS = 20  # For each class. Boosting holds a tenth of its rows back, to know when to stop.


def target_of(spec: Spec, target: str | None) -> str | None:
    """The column to predict: by default the class, if there is one."""
    if target is None:
        return spec.class_column
    domains = domains_of(spec)
    (name,) = spelled([target], domains)
    if len(domains) == 1:
        raise UserError(f"there is no other column to predict {quote(name)} from")
    if not domains[name].intervals:
        limits.check(domains[name].size, limits.CLASSES, "categories to predict", quote(name))
    return name


def evaluate(spec: Spec, synthetic: Rows, test: Rows, train: Rows | None, target: str | None) -> Evaluation:
    """The distances are from `train`, which the rows were made to resemble, or else from `test`."""
    if not len(synthetic[spec.columns[0].name]):
        raise UserError("this release has no rows to evaluate: its noise hid everyone")

    def scored(model: Callable[[Any, bool], Any], taught: Rows | None) -> Score | Fit | None:
        if target is None or taught is None:
            return None
        return score(model, domains_of(spec)[target], target, taught, test)

    real = train or test
    return Evaluation(
        ca=scored(tree, synthetic),
        la=scored(usual_answer, synthetic),
        ba=scored(tree, train),
        rows=len(test[spec.columns[0].name]),
        boosting=scored(boosting, synthetic),
        raw_boosting=scored(boosting, train),
        pairs=fidelity.distance(spec, real, synthetic, 2),
        triples=fidelity.distance(spec, real, synthetic, 3),
        kolmogorov=fidelity.kolmogorov(spec, real, synthetic),
    )


def score(
    model: Callable[[Any, bool], Any], domain: Domain, target: str, train: Rows, test: Rows
) -> Score | Fit:
    """`model` sees every other column's position. It is made for these answers, numeric or not."""
    names = [name for name in train if name != target]
    (seen, answers), (unseen, truth) = (
        (np.column_stack([each[name] for name in names]), each[target]) for each in (train, test)
    )
    if not domain.intervals:
        shares = tables.predict(model(answers, False), seen, answers, None, unseen, domain.size)
        return Score(shares, np.eye(domain.size, dtype=np.int8)[truth])
    taught, known = answers < domain.intervals, truth < domain.intervals  # The others are missing.
    if not taught.any() or not known.any():
        raise UserError(f"{quote(target)} is missing in all the rows to learn from, or in all the test rows")
    numbers, truth = _numbers(domain, answers[taught]), _numbers(domain, truth[known])
    errors = model(numbers, True).fit(seen[taught], numbers).predict(unseen[known]) - truth
    squared = float(np.square(errors).mean())
    r2 = 1 - squared / float(truth.var()) if np.ptp(truth) else None
    return Fit(r2=r2, rmse=squared**0.5, mae=float(np.abs(errors).mean()))


def _numbers(domain: Domain, positions: Any) -> Any:
    """Dates count in days."""
    values = rows.values(domain, positions)
    return (values.astype("datetime64[D]") if domain.kind == "date" else values).astype(np.float64)


def tree(answers: Any, is_numeric: bool) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    if is_numeric:
        return DecisionTreeRegressor(min_weight_fraction_leaf=tables.LEAST_LEAF, random_state=0)
    return tables.classifier()


def usual_answer(answers: Any, is_numeric: bool) -> Any:
    """The mean, or the most common class."""
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyRegressor() if is_numeric else DummyClassifier(strategy="most_frequent")


def boosting(answers: Any, is_numeric: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    if is_numeric:
        return HistGradientBoostingRegressor(random_state=0, early_stopping=len(answers) >= _STOPPING_ROWS)
    sizes = np.unique(answers, return_counts=True)[1]
    if len(sizes) == 1:
        return usual_answer(answers, is_numeric)
    can_stop = bool(sizes.min() > 1 and len(answers) >= _STOPPING_ROWS * len(sizes))
    return HistGradientBoostingClassifier(random_state=0, early_stopping=can_stop)
