"""Measure how well a release predicts the class of test rows.

Prints the accuracy and the area under the ROC curve (AUC) of:
  CA  a decision tree trained on the release
  LA  always answering the release's most common class: the least to expect
  BA  the same tree trained on raw rows, if --train gives them: the most to expect

For synthetic rows it adds gradient boosting, and their distances from the real rows. --target then
names any column to predict. A number gets R2 and its root mean square and mean absolute errors.

The figures come straight from the rows given, with no noise. Needs scikit-learn.

example:
  distdiffgen evaluate release test.csv --train bank.csv lender.csv
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from release.cli.commands import add_release_argument
from release.cli.commands.file_options import add_file_arguments, file_settings
from release.errors import UserError
from release.text import quote

MODELS = {
    "BA": "a tree trained on the raw rows",
    "CA": "a tree trained on the release",
    "LA": "always the most common class",
    "raw_boosting": "boosting trained on the raw rows",
    "boosting": "boosting trained on the release",
}
# Each figure's heading and format.
FIGURES = {
    "accuracy": ("accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
    "r2": ("R2", ".3f"),
    "rmse": ("RMSE", ",.6g"),
    "mae": ("MAE", ",.6g"),
}
DISTANCES = {
    "pairs": "the mean total variation over pairs of columns",
    "triples": "the same over triples",
    "kolmogorov": "the mean largest gap in a range's distribution",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_release_argument(parser)
    parser.add_argument(
        "test", type=Path, metavar="TEST", help="rows with the class, and the columns that the release splits"
    )
    parser.add_argument(
        "--train",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="raw training rows, for BA: one file like TEST, or the two parties' files in the spec's order",
    )
    parser.add_argument(
        "--spec",
        type=Path,
        metavar="SPEC",
        help="a spec whose [files] say how the parties' files are written",
    )
    parser.add_argument("--target", metavar="COLUMN", help="what synthetic rows predict (default: the class)")
    parser.add_argument("--json", action="store_true", help="print JSON, with fractions for percentages")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from dataclasses import asdict, replace

    from release.published.new_rows import SpecSettingNeeded
    from release.published.release import Release
    from release.spec import load_spec

    release = Release.load(args.release)
    if args.spec:  # A release does not publish those settings.
        release = replace(release, spec=replace(release.spec, files=load_spec(args.spec).files))
    train = args.train[0] if args.train and len(args.train) == 1 else args.train
    try:
        result = release.evaluate(args.test, train, target=args.target, **asdict(file_settings(args)))
    except SpecSettingNeeded as error:
        if not args.spec:
            raise UserError(f"{error}\nThen name that spec with --spec.") from None
        raise
    scores = {
        name: {figure: getattr(score, figure) for figure in FIGURES if hasattr(score, figure)}
        for name in MODELS
        if (score := getattr(result, name.lower()))
    }
    distances = {name: value for name in DISTANCES if (value := getattr(result, name)) is not None}
    if args.json:
        without = {"BA_without": result.ba_without} if result.ba_without else {}
        print(json.dumps({"rows": result.rows, **scores, **distances, **without}, indent=2))
    else:
        print(*_tables(result.rows, scores, distances, "training" if train else "test"), sep="\n\n")
        if result.ba_without:
            print(
                f"BA is without {', '.join(map(quote, result.ba_without))}, which the rows do not all have."
            )


def _tables(
    rows: int, scores: dict[str, dict[str, float | None]], distances: dict[str, float], real: str
) -> Iterator[str]:
    from release.cli.summary import columns

    if scores:
        meanings = MODELS | ({"LA": "always the mean"} if "r2" in scores["CA"] else {})
        lines = [["", "", *(FIGURES[figure][0] for figure in scores["CA"])]]
        for name, score in scores.items():
            texts = (
                "n/a" if value is None else format(value, FIGURES[key][1]) for key, value in score.items()
            )
            lines.append([name * name.isupper(), meanings[name], *texts])
        yield f"On {rows:,} test rows\n{columns(lines, numbers=len(scores['CA']))}"
    else:
        yield "The release has no class. To score a model, name a column with --target."
    if distances:
        lines = [[name, DISTANCES[name], f"{value:.2%}"] for name, value in distances.items()]
        yield f"Distance from the {real} rows\n{columns(lines, numbers=1)}"
