"""Audit the release algorithm's privacy: try to tell neighbouring tables apart from its outputs.

Gives a lower confidence bound on each step's ε, for the public and for the partner, and holds it to that
step's share of the ledger. Then it plants faults, which it must catch. See docs/trust/audit.md.
"""

import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from tqdm import tqdm

from benchmarks import report
from benchmarks.audit.bound import FALSE_ALARM
from benchmarks.audit.cases import HONEST, PAPER_COUNTS, PLANTED, Case, Finding, audit

TRIALS, QUICK_TRIALS = 32_000, 8_000
PLANTED_TRIALS = 12_000  # A fault is far from its share, so fewer trials show it.
LEAST_TRIALS = 160
_FEWEST = 6  # Trials of the slowest steps: an event is chosen on a third of them.

Findings = dict[Case, Finding]


def run(trials: int, seed: int) -> Findings:
    cases = HONEST + PLANTED
    most = [min(trials, PLANTED_TRIALS) if case.fault else trials for case in cases]
    sizes = [max(count // case.step.slowness, _FEWEST) for case, count in zip(cases, most, strict=True)]
    with ProcessPoolExecutor() as pool:
        done = pool.map(
            _audit_by_number, range(len(cases)), sizes, np.random.SeedSequence(seed).spawn(len(cases))
        )
        return dict(zip(cases, tqdm(done, "audits", len(cases), leave=False, disable=None), strict=True))


def _audit_by_number(number: int, trials: int, seed: np.random.SeedSequence) -> Finding:
    """A case names modules to patch, and those cannot be sent to a process."""
    return audit((HONEST + PLANTED)[number], trials, seed)


def breaks_promise(case: Case, finding: Finding) -> bool:
    """The paper's method promises nothing against the partner."""
    public, partner = finding.leaks
    return public or (partner and case.step.method != "paper")


def failures(findings: Findings) -> list[str]:
    found = []
    for case, finding in findings.items():
        if case.fault is None and breaks_promise(case, finding):
            found.append(f"{_label(case)} passes its share of {case.step.unit}")
        elif case.fault and not breaks_promise(case, finding):
            found.append(f"missed {_label(case)}")
        elif case == Case(PAPER_COUNTS) and not finding.leaks[1]:
            found.append("missed the partner's advantage under the paper's noise")
    return found


def _label(case: Case) -> str:
    step = "paper's " * (case.step.method == "paper") + case.step.name
    return f"{step}: {case.fault.name}" if case.fault else step


def _row(case: Case, finding: Finding) -> report.Row:
    if case.fault:
        verdict = "caught" if breaks_promise(case, finding) else "MISSED"
    elif breaks_promise(case, finding):
        verdict = "LEAKS"
    else:
        verdict = "no promise to the partner" if finding.leaks[1] else "within"
    public, partner = (
        "∞" if np.isinf(bound) else round(bound, 2) for bound in (finding.public, finding.partner)
    )
    return {
        "step": _label(case),
        "release's ε": finding.epsilon or "any",
        "trials a table": finding.trials,
        "unit": case.step.unit,
        "share": round(finding.share, 2),
        "public's bound": public,
        "partner's limit": round(finding.partner_limit, 2),
        "partner's bound": partner,
        "verdict": verdict,
    }


def _plot(out: report.Report, findings: Findings) -> None:
    backing = {"color": "white", "pad": 0}
    widest = 4  # In shares. A longer bar is cut off.
    conditions = (
        "Small made-up tables, simulated without keys. Above the dotted line, the real code. Below it, "
        f"planted faults. Past 1, a leak. Bars are cut off at {widest}."
    )
    with out.plot("bounds", "Each bound as a multiple of what the ledger allows", conditions, 1, 2) as panels:
        panels[0].figure.figure.set_size_inches(12, 2 + len(findings) / 4)
        for side, axes in enumerate(panels):
            for place, finding in enumerate(findings.values()):
                bound = (finding.public, finding.partner)[side]
                allowed = (finding.share, finding.partner_limit)[side]
                ratio = bound / allowed if allowed else np.inf if bound else 0
                axes.barh(place, min(ratio, widest), color="darkred" if ratio > 1 else "darkgrey")
                text = "∞" if np.isinf(ratio) else f"{ratio:.2f}"
                axes.annotate(
                    text,
                    (min(ratio, widest), place),
                    (3, 0),
                    textcoords="offset points",
                    va="center",
                    bbox=backing,
                )
            axes.axvline(1, color="black", linewidth=1)
            axes.axhline(len(HONEST) - 0.5, color="gray", linestyle=":")
            axes.set(
                title=("The public", "The partner")[side], xlim=(0, widest + 0.8), xticks=range(widest + 1)
            )
            axes.set(xlabel=("bound ÷ share", "bound ÷ limit")[side], ylim=(len(findings) - 0.4, -0.6))
            axes.set_yticks(range(len(findings)), [_label(case) * (not side) for case in findings])


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.parser(__doc__)
    parser.prog = "python -m benchmarks.audit"
    parser.add_argument("--trials", type=int, help=f"on each table, of the fastest steps (default: {TRIALS})")
    parser.add_argument("--seed", type=int, default=0, help="of all the noise (default: %(default)s)")
    args = parser.parse_args(argv)
    trials = (QUICK_TRIALS if args.quick else TRIALS) if args.trials is None else args.trials
    if trials < LEAST_TRIALS:
        parser.error(f"--trials must be at least {LEAST_TRIALS}")
    if args.seed < 0:
        parser.error("--seed must not be negative")
    out = report.Report(args.out, "audit", "Privacy audit", quick=args.quick)
    findings = run(trials, args.seed)
    out.note(
        "Each bound is a lower confidence bound on a step's real ε or ρ. The public's bound is for adding "
        "a person, and must not exceed the step's share of the budget. The partner's bound must not exceed "
        "its limit. It is for "
        "replacing a person's values, or under a hidden join for a person's being on the other list. "
        f"A bound is wrong with probability at most {FALSE_ALARM:g}, so an audit of correct "
        f"code raises a false alarm with probability at most {2 * len(HONEST) * FALSE_ALARM:g}. "
        f"Seed {args.seed}."
    )
    _plot(out, findings)
    for heading, cases in (("The real code", HONEST), ("Planted faults", PLANTED)):
        out.table(heading, [_row(case, findings[case]) for case in cases])
    if failed := failures(findings):
        sys.exit(f"failed: {'; '.join(failed)}")


if __name__ == "__main__":
    report.run(main)
