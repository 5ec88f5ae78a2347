"""Measure how well a release predicts the class of test rows.

Prints the accuracy and the area under the ROC curve (AUC) of:
  CA  a decision tree trained on the release
  LA  always answering the release's most common class: the least to expect
  BA  the same tree trained on raw rows, if --train gives them: the most to expect

The figures come straight from the rows given, with no noise. Needs scikit-learn.

example:
  distdiffgen evaluate release test.csv --train bank.csv lender.csv
"""

import argparse
import json
from pathlib import Path

from release.cli.commands import add_release_argument
from release.cli.commands.file_options import add_file_arguments, file_settings
from release.errors import UserError

MEANINGS = {
    "BA": "a tree trained on the raw rows",
    "CA": "a tree trained on the release",
    "LA": "always the most common class",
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
    parser.add_argument("--json", action="store_true", help="print JSON, with accuracy as a fraction")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from dataclasses import asdict, replace

    from release.cli import summary
    from release.published.new_rows import SpecSettingNeeded
    from release.published.release import Release
    from release.spec import load_spec

    release = Release.load(args.release)
    if args.spec:  # A release does not publish those settings.
        release = replace(release, spec=replace(release.spec, files=load_spec(args.spec).files))
    train = args.train[0] if args.train and len(args.train) == 1 else args.train
    try:
        result = release.evaluate(args.test, train, **asdict(file_settings(args)))
    except SpecSettingNeeded as error:
        if not args.spec:
            raise UserError(f"{error}\nThen name that spec with --spec.") from None
        raise
    scores = {name: score for name in MEANINGS if (score := getattr(result, name.lower()))}
    if args.json:
        figures = {name: {"accuracy": score.accuracy, "auc": score.auc} for name, score in scores.items()}
        print(json.dumps({"rows": result.rows, **figures}, indent=2))
        return
    rows = [
        [name, MEANINGS[name], f"{score.accuracy:.1%}", "n/a" if score.auc is None else f"{score.auc:.3f}"]
        for name, score in scores.items()
    ]
    print(f"On {result.rows:,} test rows")
    print(summary.columns([["", "", "accuracy", "AUC"], *rows], numbers=2))
