"""`Release`: all that an analyst can do with a finished release."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from release.atomic import write_folder
from release.errors import UserError
from release.methods.outcome import Outcome
from release.privacy.guarantee import Guarantee
from release.published import cells, crosstab, evaluate, new_rows
from release.published import folder as stored
from release.published.evaluate import Evaluation
from release.published.new_rows import FileOptions
from release.reading.table import Source
from release.spec import Spec

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """A private table and its meaning. All of it is fit to publish, and using it costs no more privacy."""

    spec: Spec
    outcome: Outcome
    # The program that made it. Releases of the first format do not say.
    program: str | None = field(default_factory=lambda: f"distdiffgen {version('distdiffgen')}")

    def __repr__(self) -> str:
        return f"<Release of {self.outcome.cut.cells:,} cells, epsilon {self.guarantee.epsilon:g}>"

    def files(self) -> dict[str, bytes]:
        """What `save` writes, by name. Both parties get the same bytes."""
        return stored.encode(self.spec, self.outcome, self.program)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write release.csv, release.json and report.html to a new or empty folder: all of them, or none."""
        write_folder(folder, self.files())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Release:
        """Read what `save` or a command wrote. The path of a file in the folder does as well."""
        return cls(*stored.read(folder))

    @property
    def guarantee(self) -> Guarantee:
        """ε and δ, and what they promise in words."""
        return self.outcome.guarantee

    @property
    def cut(self) -> dict[str, list[str]]:
        """Each attribute's groups or intervals, in order. `features` numbers them from 0."""
        return cells.attribute_labels(self.spec, self.outcome.cut)

    def to_frame(self) -> pd.DataFrame:
        """The rows of release.csv. Attributes and the class are categorical, and exactly the spec's text."""
        return cells.to_frame(self.spec, self.outcome)

    def crosstab(self, *columns: str) -> pd.DataFrame:
        """`noisy_count` summed by these columns, and the `margin` that holds the truth 95% of the time."""
        return crosstab.of_table(self.spec, self.outcome, columns)

    def expand(self) -> pd.DataFrame:
        """Each row of the table `count` times, in order, for tools that take no weights."""
        return cells.expand(self.spec, self.outcome)

    def training_data(self) -> tuple[pd.DataFrame, NDArray[np.str_], NDArray[np.int64]]:
        """(X, y, weights) for `model.fit(X, y, sample_weight=weights)`, without the rows whose count is 0.

        X has each attribute's position in `cut`, as `features` gives it for new rows.
        """
        import pandas as pd

        nodes, classes, weights = cells.occupied(self.outcome.cut, self.outcome.counts)
        features = pd.DataFrame(nodes, columns=list(self.outcome.cut.nodes))
        return features, self._classes("training_data")[classes], weights

    def features(self, rows: Source, **settings: Unpack[FileOptions]) -> pd.DataFrame:
        """X for new rows. They need the columns that the cut splits, and no ID or class."""
        cut = self.outcome.cut
        return new_rows.features(new_rows.read_for_cut(rows, self.spec, cut, settings, need_class=False), cut)

    def test_data(
        self, rows: Source, **settings: Unpack[FileOptions]
    ) -> tuple[pd.DataFrame, NDArray[np.str_]]:
        """(X, y) for new rows that have the class, for `model.score(X, y)`."""
        cut, classes = self.outcome.cut, self._classes("test_data")
        test = new_rows.read_for_cut(rows, self.spec, cut, settings, need_class=True)
        return new_rows.features(test, cut), classes[test.classes]

    def generalize(self, rows: Source, **settings: Unpack[FileOptions]) -> pd.DataFrame:
        """New rows, each attribute replaced by its group or interval. Other columns pass through as text."""
        cut = self.outcome.cut
        read = new_rows.read_for_cut(rows, self.spec, cut, settings, need_class=False)
        return new_rows.generalize(read, self.spec, cut)

    def evaluate(
        self, test: Source, train: Source | Sequence[Source] | None = None, **settings: Unpack[FileOptions]
    ) -> Evaluation:
        """CA and LA on test rows. For BA, `train` has raw rows like them, or is the two parties' rows."""
        self._classes("evaluate")
        evaluate.classifier()  # If scikit-learn is missing, say so before reading anything.
        if train is None:
            _, classes, positions = new_rows.read_for_cut(
                test, self.spec, self.outcome.cut, settings, need_class=True
            )
        else:  # BA's tree sees every column.
            _, classes, positions = new_rows.read(test, self.spec, settings, need_class=True)
        raw = None if train is None else new_rows.read_raw(train, self.spec, settings)
        return Evaluation(
            ca=evaluate.score_release(self.outcome.cut, self.outcome.counts, classes, positions),
            la=evaluate.score_majority(self.outcome.counts, classes),
            ba=None if raw is None else evaluate.score_raw(*raw, classes, positions),
            rows=len(classes),
        )

    def _classes(self, call: str) -> NDArray[np.str_]:
        if not self.spec.classes:
            raise UserError(f"{call} needs a class to predict, and this release has none: use crosstab")
        return np.array(self.spec.classes)
