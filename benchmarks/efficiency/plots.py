"""Drawing costs: filled points are measured, hollow ones extrapolated, and lines are the model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchmarks.report import Report
from benchmarks.style import DEFAULT, OUR_OWN, STYLES
from mpc.measuring.plots import PANELS, Costs, draw, frame, in_time


class Point(NamedTuple):
    spent: Costs
    model: Costs
    extrapolated: bool


def sweep(
    page: Report,
    name: str,
    title: str,
    conditions: str,
    parameter: str,
    xs: Sequence[int],
    series: Mapping[str, Sequence[Point]],
) -> None:
    with page.plot(name, title, f"{conditions} {OUR_OWN}", columns=3) as panels:
        for panel, cost in zip(panels, PANELS, strict=False):
            for label, found in series.items():
                panel.plot(xs, [p.model[cost] for p in found], color=STYLES[label]["color"])
                hollow = {x: p.spent[cost] for x, p in zip(xs, found, strict=True) if p.extrapolated}
                _points(panel, label, list(hollow), list(hollow.values()), [True] * len(hollow))
        measured: dict[str, dict[float, Costs]] = {
            label: {x: p.spent for x, p in zip(xs, found, strict=True) if not p.extrapolated}
            for label, found in series.items()
        }
        draw(panels, parameter, xs, measured, {label: STYLES[label] | {"linestyle": ""} for label in series})
        _legend(panels[0], list(series), any(p.extrapolated for found in series.values() for p in found))


def rounding(
    page: Report,
    conditions: str,
    xs: Sequence[int],
    errors: Mapping[str, Sequence[float]],
    series: Mapping[str, Sequence[Point]],
) -> None:
    title = "The error of l against its cost"
    with page.plot("rounding", title, f"{conditions} {OUR_OWN}", columns=2) as (by_digits, by_cost):
        by_digits.plot(xs, [10.0**-x for x in xs], "--", color="dimgrey", label="bound")
        for name, found in series.items():
            sizes = [p.spent["bytes"] / 1000 for p in found]
            by_digits.plot(xs, errors[name], label=name, **STYLES[name])
            by_cost.plot(sizes, errors[name], color=STYLES[name]["color"])
            _points(by_cost, name, sizes, errors[name], [p.extrapolated for p in found])
            for end in (0, -1):
                where = sizes[end], errors[name][end]
                by_cost.annotate(f"l = {xs[end]}", where, (8, -4), textcoords="offset points")
        frame(by_digits, "digits (l)", "relative error of a probability", xs)
        frame(by_cost, "kB for one choice", "", (10, 100, 1000, 10_000))
        by_digits.legend(frameon=False)


def phases(page: Report, conditions: str, xs: Sequence[int], seconds: Mapping[str, Sequence[float]]) -> None:
    """The last series is the sum of the others."""
    with page.plot("scalability", "Run time against rows, by phase", conditions) as (axes,):
        *parts, (label, whole) = seconds.items()
        for (part, times), marker in zip(parts, "x+*1.", strict=True):
            axes.plot(xs, times, color="dimgrey", linewidth=0.8, marker=marker, markersize=8, label=part)
        axes.plot(xs, whole, label=label, **STYLES[DEFAULT])
        frame(axes, "rows", "wall time, measured", xs)
        in_time(axes)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, reverse=True)


def _points(axes: Any, name: str, xs: Sequence[float], ys: Sequence[float], hollow: Sequence[bool]) -> None:
    style = STYLES[name]
    faces = ["white" if is_hollow else style["color"] for is_hollow in hollow]
    axes.scatter(xs, ys, marker=style["marker"], facecolors=faces, edgecolors=style["color"], zorder=3)


def _legend(axes: Any, names: Sequence[str], extrapolated: bool) -> None:
    from matplotlib.lines import Line2D

    grey: dict[str, Any] = {"color": "dimgrey"}
    styles: dict[str, dict[str, Any]] = {name: STYLES[name] for name in names}
    styles["measured"] = grey | {"marker": "o", "linestyle": ""}
    if extrapolated:
        styles["extrapolated by us"] = styles["measured"] | {"markerfacecolor": "white"}
    styles["cost model"] = grey
    handles = [Line2D([], [], label=label, **style) for label, style in styles.items()]
    axes.figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
