"""The contest's outcomes as tables, in E."""

from collections.abc import Iterator

from benchmarks.peers.contest import CONTESTANTS, Contestant, Figures
from benchmarks.peers.workloads import Workload
from benchmarks.report import Row

Outcomes = dict[Contestant, Figures | str]  # Of one workload.

SUBGROUP, TEXTBOOK = CONTESTANTS[:2]


def against_paillier(workload: Workload, outcomes: Outcomes, unit: float) -> Row:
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


def against_spu(workload: Workload, outcomes: Outcomes, unit: float) -> Row:
    ran = {who.name: figures for who, figures in _measured(outcomes).items()}
    ours, operators, mpyc = ran.get("ours"), ran.get("SPU Cheetah"), ran.get("MPyC")
    programs = filter(None, [operators, ran.get("SPU Cheetah, by hand")])
    spu = min(programs, key=lambda figures: figures.warm_seconds, default=None)
    return {
        "Workload": workload.title,
        "Ours, E": ours and ours.warm_seconds / unit,
        "SPU, E": spu and spu.warm_seconds / unit,
        "MPyC, E": mpyc and mpyc.warm_seconds / unit,
        "Ours / SPU": ours and spu and ours.warm_seconds / spu.warm_seconds,
        "Ours / SPU's own operators": ours and operators and ours.warm_seconds / operators.warm_seconds,
        "Ours, MB": ours and ours.warm_bytes / 1e6,
        "SPU, MB": spu and spu.warm_bytes / 1e6,
        "Ours, rounds": ours and ours.rounds,
        "SPU, rounds": spu and spu.rounds,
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
    """Each peer that beats our defaults on any measure, with our cost over its own on those measures."""
    costs = {who: _costs(figures, unit) for who, figures in _measured(outcomes).items()}
    for who, theirs in costs.items():
        if who.module != "ours" and (ours := costs.get(next(iter(outcomes)))):
            ratios = {
                key.split(",")[0]: own / cost if cost and own and cost < own else None
                for (key, cost), own in zip(theirs.items(), ours.values(), strict=True)
            }
            if any(ratios.values()):
                yield {"Workload": workload.title, "Peer": _name(who, outcomes), **ratios}


def assumptions(everything: list[Outcomes]) -> list[Row]:
    versions = {
        who.name: figures.version for outcomes in everything for who, figures in _measured(outcomes).items()
    }
    assumed = {who.name: who.assumption for who in CONTESTANTS if any(who in each for each in everything)}
    return [
        {"Contestant": name, "Version": versions.get(name), "Assumption": assumed[name]} for name in assumed
    ]


_MEASURES = ("Warm time, E", "Cold time, E", "Warm traffic, kB", "Cold traffic, kB", "Rounds")


def _costs(figures: Figures, unit: float) -> dict[str, float | None]:
    times = figures.warm_seconds / unit, figures.cold_seconds / unit
    traffic = figures.warm_bytes / 1000, figures.cold_bytes / 1000
    return dict(zip(_MEASURES, (*times, *traffic, figures.rounds), strict=True))


def _measured(outcomes: Outcomes) -> dict[Contestant, Figures]:
    return {who: outcome for who, outcome in outcomes.items() if isinstance(outcome, Figures)}


def _name(who: Contestant, outcomes: Outcomes) -> str:
    outcome = outcomes[who]
    return who.name + " (extrapolated)" * (isinstance(outcome, Figures) and outcome.extrapolated)
