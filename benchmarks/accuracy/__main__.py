"""The paper's accuracy experiment: how well a decision tree that is trained on a release predicts the class.

Compares the paper's method, the default method, single-party DiffGen and k-anonymity, over the paper's grid
of ε and h. The grid is simulated. One point of each method also runs securely, and must give the same
release. docs/research/benchmarks.md explains the method.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from tqdm import tqdm

from benchmarks import adult, report
from benchmarks.accuracy import experiment, plots
from benchmarks.accuracy.experiment import METHODS, Data, Mean, Point
from benchmarks.style import DEFAULT, DIFFGEN, K_ANONYMOUS, PAPER, cap
from release.methods.outcome import Outcome
from release.published import evaluate

SECURE_EPSILON = 1.0
FALSE_ALARM = 1e-4  # Of the test of the paper's noise.


@dataclass(frozen=True)
class Sizes:
    epsilons: tuple[float, ...]
    hs: tuple[int, ...]
    ks: tuple[int, ...]
    runs: int
    secure_h: int
    insecure_key_bits: int | None

    def points(self) -> list[Point]:
        return [Point(DEFAULT, epsilon) for epsilon in self.epsilons] + [
            Point(method, epsilon, h)
            for method in (PAPER, DIFFGEN)
            for epsilon in self.epsilons
            for h in self.hs
        ]


FULL = Sizes((0.1, 0.25, 0.5, 1.0), (4, 7, 10, 13, 16), (5, 20, 60, 200, 1000), 50, 10, None)
QUICK = Sizes((0.1, 1.0), (4, 7), (5, 60), 5, 7, 512)


def report_grid(out: report.Report, data: Data, name: str, sizes: Sizes, means: dict[Point, Mean]) -> None:
    ba = 100 * evaluate.score_raw(data.classes, data.positions, *data.test).accuracy
    la = 100 * evaluate.score_majority(np.bincount(data.classes)[None], data.test[0]).accuracy
    anonymous = {k: data.score_k_anonymous(k) for k in sizes.ks if k <= len(data.classes)}
    out.note(
        f"**BA is {ba:.1f}%** (the tree on the raw rows) and **LA is {la:.1f}%** (the majority class). "
        f"CA is the tree on a release, in percent: the mean of {sizes.runs} simulated releases, ± its 95% "
        "confidence interval over their randomness. The test rows are always the same."
    )

    def at_best_h(method: str, epsilon: float) -> str:
        point = experiment.best_point(means, method, epsilon)
        return f"{means[point].accuracy:.1f} ± {means[point].margin:.2f}" + f" (h = {point.h})" * bool(
            point.h
        )

    def gaps(accuracy: float) -> dict[str, float]:
        return {"BA − CA": round(ba - accuracy, 1), "CA − LA": round(accuracy - la, 1)}

    out.table(
        "Side by side",
        [{"ε": epsilon} | {name: at_best_h(name, epsilon) for name in METHODS} for epsilon in sizes.epsilons],
        "The default method chooses its own settings. The others have their best h, chosen on the test rows, "
        "which flatters them.",
    )
    conditions = (
        f"{name}, {len(data.classes):,} training rows. Means of {sizes.runs} releases, simulated "
        f"without keys, with 95% intervals. {cap(data.problem.spec.max_cells)}"
    )
    plots.methods(out, conditions, means, {k: 100 * score.accuracy for k, score in anonymous.items()}, ba, la)
    plots.grid(out, conditions, means, ba, la)
    for method in METHODS:
        rows = [
            {"ε": point.epsilon}
            | ({"h": point.h} if point.h else {})
            | {"CA": mean.accuracy, "±": round(mean.margin, 2), **gaps(mean.accuracy)}
            | {"AUC": mean.auc, "cells (median)": mean.cells}
            for point, mean in means.items()
            if point.method == method
        ]
        out.table(method, rows)
    out.table(
        K_ANONYMOUS,
        [
            {"k": k, "CA": 100 * score.accuracy, **gaps(100 * score.accuracy), "AUC": score.auc}
            for k, score in anonymous.items()
        ],
        "Computed in the clear, with exact counts and no randomness. It is differentially private for no ε.",
    )


def report_secure(
    out: report.Report, data: Data, name: str, sizes: Sizes, random: np.random.Generator
) -> list[str]:
    """Runs one point of each method securely. Gives what is wrong."""
    points = Point(PAPER, SECURE_EPSILON, sizes.secure_h), Point(DEFAULT, SECURE_EPSILON)
    key_bits = sizes.insecure_key_bits or experiment.KEY_BITS
    runs = {
        point: data.run_securely(point, (random.bytes(32), random.bytes(32)), sizes.insecure_key_bits)
        for point in tqdm(points, "secure runs", leave=False, disable=None)
    }
    out.table(
        "Secure runs",
        [
            {
                "method": point.method,
                "ε": point.epsilon,
                "h": point.h,
                "cells": outcome.cut.cells,
                "CA": 100 * evaluate.score_release(outcome.cut, outcome.counts, *data.test).accuracy,
                "equals the simulation": "yes" if same else "NO",
            }
            for point, (outcome, same) in runs.items()
        ],
        f"One release each, by two processes with {key_bits}-bit keys. "
        "The simulation has the same seeds, and must give the same cut and the same counts.",
    )
    faults = [f"{point.method} differs from its simulation" for point, (_, same) in runs.items() if not same]
    conditions = (
        f"One release of {name} by our implementation of the paper's method: ε = {SECURE_EPSILON:g}, "
        f"h = {sizes.secure_h}, {key_bits}-bit keys."
    )
    return faults + report_noise(out, data, runs[points[0]][0], conditions)


def report_noise(out: report.Report, data: Data, outcome: Outcome, conditions: str) -> list[str]:
    scale, errors = 2 / SECURE_EPSILON, (outcome.noisy_counts - data.true_counts(outcome.cut)).ravel()
    fits = {
        tried: float(stats.kstest(errors, stats.laplace(scale=tried).cdf).pvalue)
        for tried in (scale / 2, scale, scale * 2)
    }
    out.table(
        "The paper's noise",
        [{"Laplace scale": tried, "p-value": p} for tried, p in fits.items()],
        f"The {len(errors):,} errors of the secure run of the paper's method should be Laplace of scale "
        f"{scale:g}. Their mean size is {np.abs(errors).mean():.2f}. A Kolmogorov-Smirnov test rejects a "
        f"scale if p is below {FALSE_ALARM:g}. The two wrong scales show that it can reject.",
    )
    plots.noise(out, conditions, errors, scale)
    return [f"the paper's noise is not Laplace of scale {scale:g}"] if fits[scale] < FALSE_ALARM else []


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.parser(__doc__)
    parser.prog = "python -m benchmarks.accuracy"
    adult.add_data_arguments(parser)
    parser.add_argument("--runs", type=int, help=f"releases at each point of the grid (default: {FULL.runs})")
    parser.add_argument("--seed", type=int, default=0, help="of all the noise (default: %(default)s)")
    args = parser.parse_args(argv)
    sizes = QUICK if args.quick else FULL
    if args.runs is not None:
        sizes = replace(sizes, runs=args.runs)
    if sizes.runs < 2:
        parser.error("--runs must be at least 2, for a confidence interval")
    if args.seed < 0:
        parser.error("--seed must not be negative")
    data = experiment.load(adult.data_folder(args))
    name = adult.data_name(args)
    out = report.Report(args.out, "accuracy", f"Accuracy on {name}", quick=args.quick)
    out.note(f"{len(data.classes):,} training rows and {len(data.test[0]):,} test rows; seed {args.seed}.")
    for_grid, for_secure = np.random.SeedSequence(args.seed).spawn(2)
    means = experiment.run_grid(data.folder, sizes.points(), sizes.runs, for_grid)
    report_grid(out, data, name, sizes, means)
    if faults := report_secure(out, data, name, sizes, np.random.default_rng(for_secure)):
        sys.exit(f"failed: {'; '.join(faults)}")


if __name__ == "__main__":
    report.run(main)
