"""The contest's outcomes as tables, in E."""

from collections.abc import Iterator

from benchmarks.peers.contest import CONTESTANTS, Contestant, Figures
from benchmarks.peers.workloads import Workload
from benchmarks.report import Row

Outcomes = dict[Contestant, Figures | str]  # Of one workload.

SUBGROUP, TEXTBOOK = CONTESTANTS[:2]


def summary(workload: Workload, outcomes: Outcomes, unit: float) -> Row:
    warm = {who: figures.warm_seconds / unit for who, figures in _measured(outcomes).items()}
    ours, textbook = warm.get(SUBGROUP), warm.get(TEXTBOOK)
    best = min((who for who in warm if who.paillier), key=warm.__getitem__, default=None)
    left_out = [who for who in outcomes if who.paillier and who not in warm]
    return {
        "Workload": workload.title,
        "Ours, E": ours,
        "Best Paillier peer": (_name(best, outcomes) if best else "none")
        + " (some did not run)" * bool(left_out),
        "Peer, E": best and warm[best],
        "Peer / ours": best and ours and warm[best] / ours,
        "Peer / ours with textbook keys": best and textbook and warm[best] / textbook,
    }


def details(outcomes: Outcomes, unit: float) -> Iterator[Row]:
    for who, outcome in outcomes.items():
        costs = _costs(outcome, unit) if isinstance(outcome, Figures) else dict.fromkeys(_MEASURES)
        yield {
            "Contestant": _name(who, outcomes),
            **costs,
            "Result": outcome if isinstance(outcome, str) else "correct",
        }


def losses(workload: Workload, outcomes: Outcomes, unit: float) -> Iterator[Row]:
    """Each peer that beats our default keys on any measure, with our cost over its own on those measures."""
    costs = {who: _costs(figures, unit) for who, figures in _measured(outcomes).items()}
    for who, theirs in costs.items():
        if who.module != "ours" and (ours := costs.get(SUBGROUP)):
            ratios = {
                key.split(",")[0]: ours[key] / cost if cost < ours[key] else None
                for key, cost in theirs.items()
            }
            if any(ratios.values()):
                yield {"Workload": workload.title, "Peer": _name(who, outcomes), **ratios}


def assumptions(everything: list[Outcomes]) -> Iterator[Row]:
    versions = {
        who: figures.version for outcomes in everything for who, figures in _measured(outcomes).items()
    }
    for who in CONTESTANTS:
        if any(who in outcomes for outcomes in everything):
            yield {"Contestant": who.name, "Version": versions.get(who), "Assumption": who.assumption}


_MEASURES = ("Warm time, E", "Cold time, E", "Warm traffic, kB", "Cold traffic, kB")


def _costs(figures: Figures, unit: float) -> dict[str, float]:
    times = figures.warm_seconds / unit, figures.cold_seconds / unit
    return dict(zip(_MEASURES, (*times, figures.warm_bytes / 1000, figures.cold_bytes / 1000), strict=True))


def _measured(outcomes: Outcomes) -> dict[Contestant, Figures]:
    return {who: outcome for who, outcome in outcomes.items() if isinstance(outcome, Figures)}


def _name(who: Contestant, outcomes: Outcomes) -> str:
    outcome = outcomes[who]
    return who.name + " (extrapolated)" * (isinstance(outcome, Figures) and outcome.extrapolated)
