"""Drawing costs: filled points are measured, hollow ones extrapolated, and lines are the model."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from benchmarks.report import Report
from benchmarks.style import DEFAULT, OUR_OWN, STYLES

_HOUR, _DAY, _YEAR = 3600, 86_400, 31_557_600
_TIMES = {1e-3: "1 ms", 0.01: "10 ms", 0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 minute", 600: "10 minutes"}
_TIMES |= {_HOUR: "1 hour", _DAY: "1 day", 30 * _DAY: "30 days", _YEAR: "1 year", 10 * _YEAR: "10 years"}


class Point(NamedTuple):
    spent: tuple[float, float, float]  # CPU seconds, bytes and rounds.
    model: tuple[float, float, float]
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
        for i, (panel, quantity) in enumerate(zip(panels, ("CPU time", "traffic", "rounds"), strict=True)):
            for label, found in series.items():
                panel.plot(xs, [p.model[i] for p in found], color=STYLES[label]["color"])
                _points(panel, label, xs, [p.spent[i] for p in found], [p.extrapolated for p in found])
            _frame(panel, parameter, quantity, xs)
        _in_time(panels[0])
        panels[1].yaxis.set_major_formatter(lambda y, _: _bytes(y))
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
            sizes = [p.spent[1] / 1000 for p in found]
            by_digits.plot(xs, errors[name], label=name, **STYLES[name])
            by_cost.plot(sizes, errors[name], color=STYLES[name]["color"])
            _points(by_cost, name, sizes, errors[name], [p.extrapolated for p in found])
            for end in (0, -1):
                where = sizes[end], errors[name][end]
                by_cost.annotate(f"l = {xs[end]}", where, (8, -4), textcoords="offset points")
        _frame(by_digits, "digits (l)", "relative error of a probability", xs)
        _frame(by_cost, "kB for one choice", "", (10, 100, 1000, 10_000))
        by_digits.legend(frameon=False)


def phases(page: Report, conditions: str, xs: Sequence[int], seconds: Mapping[str, Sequence[float]]) -> None:
    """The last series is the sum of the others."""
    with page.plot("scalability", "Run time against rows, by phase", conditions) as (axes,):
        *parts, (label, whole) = seconds.items()
        for (part, times), marker in zip(parts, "x+*1.", strict=True):
            axes.plot(xs, times, color="dimgrey", linewidth=0.8, marker=marker, markersize=8, label=part)
        axes.plot(xs, whole, label=label, **STYLES[DEFAULT])
        _frame(axes, "rows", "wall time, measured", xs)
        _in_time(axes)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, reverse=True)


def _points(axes: Any, name: str, xs: Sequence[float], ys: Sequence[float], hollow: Sequence[bool]) -> None:
    style = STYLES[name]
    faces = ["white" if is_hollow else style["color"] for is_hollow in hollow]
    axes.scatter(xs, ys, marker=style["marker"], facecolors=faces, edgecolors=style["color"], zorder=3)


def _frame(axes: Any, x_label: str, y_label: str, xs: Sequence[float]) -> None:
    """A logarithmic y of at least one decade, and a tick at each x."""
    from matplotlib.ticker import LogLocator

    log_x = all(after >= 2.5 * before for before, after in pairwise(xs))
    axes.set(xlabel=x_label, ylabel=y_label, xscale="log" if log_x else "linear", yscale="log")
    low, high = axes.get_ylim()
    if high < 30 * low:
        middle = (low * high) ** 0.5
        axes.set_ylim(middle / 30**0.5, middle * 30**0.5)
    if high < 300 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set_xticks(xs, [_short(x) for x in xs])
    axes.yaxis.set_major_formatter(lambda y, _: _short(y))
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _in_time(axes: Any) -> None:
    low, high = axes.get_ylim()
    if high <= 100:
        axes.yaxis.set_major_formatter(lambda y, _: f"{y:g} s")
    else:
        ticks = {seconds: label for seconds, label in _TIMES.items() if low <= seconds <= high}
        axes.set_yticks(list(ticks), list(ticks.values()))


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


def _bytes(count: float) -> str:
    for unit, length in [("TB", 1e12), ("GB", 1e9), ("MB", 1e6)]:
        if count >= length:
            return f"{count / length:,g} {unit}"
    return f"{count / 1e3:g} kB"


def _short(value: float) -> str:
    if 1e-3 <= value < 1e4:
        return f"{value:,g}"
    for suffix, unit in [("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)]:
        if value >= unit:
            return f"{value / unit:,.3g}{suffix}" if value < 1e3 * unit else f"{value / unit:,.0f}{suffix}"
    return f"{value:.0e}"
