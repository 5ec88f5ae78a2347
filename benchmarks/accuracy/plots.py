"""The experiment's figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from benchmarks.accuracy.experiment import METHODS, Mean, Point, best_point
from benchmarks.report import Report
from benchmarks.style import DEFAULT, DIFFGEN, K_ANONYMOUS, OUR_OWN, PAPER, STYLES

COLOURS = {method: style["color"] for method, style in STYLES.items()}
LEGEND: dict[str, Any] = {"loc": "outside lower center", "ncols": 3, "frameon": False}


def methods(
    out: Report, conditions: str, means: dict[Point, Mean], anonymous: dict[int, float], ba: float, la: float
) -> None:
    epsilons = sorted({point.epsilon for point in means})
    title = "Accuracy against ε, and of k-anonymous tables against k"
    with out.plot("methods", title, f"{conditions} {OUR_OWN}", columns=2) as panels:
        left, right = panels
        for method in METHODS:
            points = [best_point(means, method, epsilon) for epsilon in epsilons]
            label = method if method == DEFAULT else f"{method}, best h"
            _curve(left, epsilons, [means[point] for point in points], method, label)
        right.plot(list(anonymous), list(anonymous.values()), markersize=4, **STYLES[K_ANONYMOUS])
        right.sharey(left)
        left.set(title="Differential privacy", xlabel="ε (smaller is more private)")
        right.set(title="k-anonymity", xlabel="k (larger is more private)")
        for axes, ticks in ((left, epsilons), (right, list(anonymous))):
            axes.set_xscale("log")
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.minorticks_off()
            _frame(axes, ba, la)
        left.figure.legend(**LEGEND)


def grid(out: Report, conditions: str, means: dict[Point, Mean], ba: float, la: float) -> None:
    epsilons, hs = sorted({point.epsilon for point in means}), sorted({point.h for point in means if point.h})
    title = "Accuracy against h, for each ε"
    with out.plot("grid", title, f"{conditions} {OUR_OWN}", len(epsilons) // 2, 2) as panels:
        for axes, epsilon in zip(panels, epsilons, strict=True):
            level, margin, *_ = means[Point(DEFAULT, epsilon)]
            axes.axhline(level, color=COLOURS[DEFAULT], label=f"{DEFAULT}, its own settings")
            axes.axhspan(level - margin, level + margin, color=COLOURS[DEFAULT], alpha=0.2, linewidth=0)
            for method in (PAPER, DIFFGEN):
                _curve(axes, hs, [means[Point(method, epsilon, h)] for h in hs], method, method)
            axes.set(title=f"ε = {epsilon:g}", xlabel="specializations, h", xticks=hs)
            axes.sharey(panels[0])
            _frame(axes, ba, la)
        panels[0].figure.legend(*panels[0].get_legend_handles_labels(), **LEGEND)


def noise(out: Report, conditions: str, errors: NDArray[Any], scale: float) -> None:
    with out.plot("noise", "The secure run's errors against the Laplace density", conditions) as (axes,):
        edges = np.linspace(-5 * scale, 5 * scale, 42)
        heights = np.histogram(errors, edges)[0] / len(errors) / np.diff(edges)
        axes.stairs(heights, edges, fill=True, color=COLOURS[PAPER], label=f"{len(errors):,} counts")
        xs = np.linspace(edges[0], edges[-1], 401)
        axes.plot(xs, stats.laplace.pdf(xs, scale=scale), color="black", label=f"Laplace, scale {scale:g}")
        axes.set(xlabel="noisy count − true count", ylabel="density")
        axes.legend(frameon=False)


def _curve(axes: Any, xs: Sequence[float], means: Sequence[Mean], method: str, label: str) -> None:
    ys, margins = [mean.accuracy for mean in means], [mean.margin for mean in means]
    style = "--" if method == DIFFGEN else "-"
    axes.errorbar(xs, ys, margins, linestyle=style, label=label, markersize=4, capsize=3, **STYLES[method])


def _frame(axes: Any, ba: float, la: float) -> None:
    for level, name in ((ba, "BA, raw rows"), (la, "LA, majority class")):
        axes.axhline(level, color="black", linewidth=0.8)
        axes.annotate(name, (0, level), (4, 3), axes.get_yaxis_transform(), "offset points", fontsize="small")
    axes.set_ylabel("accuracy, CA (%)")
    axes.margins(y=0.09)
