"""A finished release: saving it, loading it, and what an analyst does with it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from release import limits
from release.atomic import write_folder
from release.errors import UserError
from release.methods.cut import Indices
from release.methods.outcome import Outcome
from release.privacy.guarantee import Guarantee
from release.published import counts, evaluate, manifest, report
from release.published.evaluate import Evaluation
from release.reading.table import Positions, Source, read_rows, read_table
from release.spec import COUNT_COLUMNS, Spec
from release.spec.schema import FileSettings
from release.text import fold, plain_number, quote

if TYPE_CHECKING:
    import pandas as pd

TABLE, MANIFEST, REPORT = "release.csv", "release.json", "report.html"


class FileOptions(TypedDict, total=False):
    """How a file is written, for when the file itself leaves that open."""

    decimal: Literal[".", ","] | None
    encoding: str | None
    separator: str | None
    sheet: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """A private table and its meaning. All of it is fit to publish, and using it costs no more privacy."""

    spec: Spec
    outcome: Outcome

    def __repr__(self) -> str:
        return f"<Release of {self.outcome.cut.cells:,} cells, epsilon {self.guarantee.epsilon:g}>"

    def files(self) -> dict[str, bytes]:
        """What `save` writes, by name. Both parties get the same bytes."""
        return {
            TABLE: counts.encode(self.spec, self.outcome),
            REPORT: report.render(self.spec, self.outcome).encode(),
            MANIFEST: manifest.encode(self.spec, self.outcome),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write release.csv, release.json and report.html to a new or empty folder: all of them, or none."""
        write_folder(folder, self.files())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Release:
        """Read what `save` or a command wrote. The path of a file in the folder does as well."""
        home = Path(folder)
        if home.is_file() and home.name in (TABLE, MANIFEST, REPORT):
            home = home.parent
        if not (home / MANIFEST).is_file():
            raise UserError(f"{folder} is not the folder of a release: there is no {home / MANIFEST}")
        stored, spec, cut = manifest.read(home / MANIFEST)
        whole, noisy = counts.read(home / TABLE, spec, cut)
        return cls(
            spec,
            Outcome(cut, noisy, whole, stored.spends(), stored.guarantee, stored.noise_sd, stored.settings),
        )

    @property
    def guarantee(self) -> Guarantee:
        """ε and δ, and what they promise in words."""
        return self.outcome.guarantee

    @property
    def cut(self) -> dict[str, list[str]]:
        """Each attribute's groups or intervals, in order. `features` numbers them from 0."""
        return counts.attribute_labels(self.spec, self.outcome.cut)

    def to_frame(self) -> pd.DataFrame:
        """The rows of release.csv. Attributes and the class are categorical, and exactly the spec's text."""
        outcome = self.outcome
        cells, classes = np.divmod(np.arange(outcome.counts.size), len(self.spec.classes))
        frame = self._labelled(evaluate.cell_nodes(outcome.cut, cells), classes)
        for name, values in zip(COUNT_COLUMNS, (outcome.counts, outcome.noisy_counts), strict=True):
            frame[name] = values.ravel()
        return frame

    def expand(self) -> pd.DataFrame:
        """Each row of the table `count` times, in order, for tools that take no weights."""
        nodes, classes, weights = evaluate.training_set(self.outcome.cut, self.outcome.counts)
        # At a tiny ε, the paper's counts are mostly noise and add up to far more people than there are.
        limits.check(int(weights.sum()), 2 * limits.ROWS, "rows to expand")
        people = self._labelled(nodes, classes).take(np.arange(len(nodes)).repeat(weights))
        return people.reset_index(drop=True)

    def training_data(self) -> tuple[pd.DataFrame, NDArray[np.str_], NDArray[np.int64]]:
        """(X, y, weights) for `model.fit(X, y, sample_weight=weights)`, without the rows whose count is 0.

        X has each attribute's position in `cut`, as `features` gives it for new rows.
        """
        import pandas as pd

        nodes, classes, weights = evaluate.training_set(self.outcome.cut, self.outcome.counts)
        features = pd.DataFrame(nodes, columns=list(self.outcome.cut.nodes))
        return features, np.array(self.spec.classes)[classes], weights

    def features(self, rows: Source, **settings: Unpack[FileOptions]) -> pd.DataFrame:
        """X for new rows, which need both parties' columns and no ID or class."""
        frame, _, positions = read_rows(rows, self.spec, False, FileSettings(**settings))
        return self._numbered(frame, positions)

    def test_data(
        self, rows: Source, **settings: Unpack[FileOptions]
    ) -> tuple[pd.DataFrame, NDArray[np.str_]]:
        """(X, y) for new rows that have the class, for `model.score(X, y)`."""
        frame, classes, positions = self._read_with_classes(rows, settings)
        return self._numbered(frame, positions), np.array(self.spec.classes)[classes]

    def generalize(self, rows: Source, **settings: Unpack[FileOptions]) -> pd.DataFrame:
        """New rows, each attribute replaced by its group or interval. Other columns pass through as text."""
        frame, _, positions = read_rows(rows, self.spec, False, FileSettings(**settings))
        for name, labels in self.cut.items():
            frame[name] = _categorical(self.outcome.cut.index(name, positions[name]), labels)
        if list(frame.columns).count(self.spec.class_column) == 1:
            # New rows may have no class yet. Those that have one get the release's spelling of it.
            written = frame[self.spec.class_column]
            known = {fold(name): name for name in self.spec.classes}
            spelled = {
                text: known.get(fold(text), known.get(plain_number(fold(text)), text))
                for text in written.dropna().unique()
            }
            frame[self.spec.class_column] = written.map(spelled)
        return frame

    def evaluate(
        self, test: Source, train: Source | Sequence[Source] | None = None, **settings: Unpack[FileOptions]
    ) -> Evaluation:
        """CA and LA on test rows. For BA, `train` has raw rows like them, or is the two parties' rows."""
        evaluate.classifier()  # If scikit-learn is missing, say so before reading anything.
        _, classes, positions = self._read_with_classes(test, settings)
        return Evaluation(
            ca=evaluate.score_release(self.outcome.cut, self.outcome.counts, classes, positions),
            la=evaluate.score_majority(self.outcome.counts, classes),
            ba=None if train is None else evaluate.score_raw(*self._raw(train, settings), classes, positions),
            rows=len(classes),
        )

    def _read_with_classes(
        self, rows: Source, settings: FileOptions
    ) -> tuple[pd.DataFrame, Positions, dict[str, Positions]]:
        frame, classes, positions = read_rows(rows, self.spec, True, FileSettings(**settings))
        assert classes is not None
        return frame, classes, positions

    def _raw(
        self, train: Source | Sequence[Source], settings: FileOptions
    ) -> tuple[Positions, dict[str, Positions]]:
        spec = self.spec
        if isinstance(train, str) or not isinstance(train, Sequence):
            return self._read_with_classes(train, settings)[1:]
        if len(train) != 2:
            raise UserError("raw training rows are one table with every column, or one table from each party")
        first, second = (read_table(source, spec, index) for index, source in enumerate(train))
        common, *rows = np.intersect1d(first.ids, second.ids, assume_unique=True, return_indices=True)
        if not len(common):
            raise UserError("the two tables of raw training rows have no ID in common")
        first, second = first.take(rows[0]), second.take(rows[1])
        if not np.array_equal(first.classes, second.classes):
            raise UserError(f"the two tables of raw training rows disagree on {quote(spec.class_column)}")
        both = first.positions | second.positions
        return first.classes, {column.name: both[column.name] for column in spec.columns}

    def _numbered(self, frame: pd.DataFrame, positions: dict[str, Positions]) -> pd.DataFrame:
        import pandas as pd

        cut = self.outcome.cut
        return pd.DataFrame({name: cut.index(name, positions[name]) for name in cut.nodes}, index=frame.index)

    def _labelled(self, nodes: Indices, classes: Indices) -> pd.DataFrame:
        import pandas as pd

        columns = zip(counts.labels(self.spec, self.outcome.cut).items(), [*nodes.T, classes], strict=True)
        return pd.DataFrame({name: _categorical(codes, labels) for (name, labels), codes in columns})


def _categorical(codes: Indices, labels: list[str]) -> pd.Categorical[str]:
    import pandas as pd

    return pd.Categorical.from_codes(codes, categories=pd.Index(labels), ordered=True)
