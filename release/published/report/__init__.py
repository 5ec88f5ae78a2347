"""report.html: one self-contained page, made from the published values alone. It runs no script."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Context, Decimal
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from release.privacy.guarantee import disclosure
from release.published.report import table

if TYPE_CHECKING:
    from release.methods.outcome import Outcome
    from release.spec import Spec


PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<h1>{title}</h1>
{sections}
</body>
</html>
"""


def render(spec: Spec, outcome: Outcome) -> str:
    """The page. Every text that came from a spec is escaped where it is put in."""
    sections = [
        table.summary(spec, outcome),
        _guarantee(spec, outcome),
        table.details(spec, outcome),
        _budget(spec, outcome),
    ]
    return PAGE.format(
        title=escape(f"A private table from {spec.parties[0]} and {spec.parties[1]}"),
        style=Path(__file__).with_name("style.css").read_text(encoding="utf-8"),
        sections="\n".join(line for section in sections for line in section),
    )


def _guarantee(spec: Spec, outcome: Outcome) -> Iterator[str]:
    guarantee = outcome.guarantee
    factor = Context(prec=9).exp(Decimal(guarantee.epsilon))
    # A factor just above 1 would be printed as 1, which promises too much.
    odds = f"{factor - 1:.2%}" if guarantee.epsilon < 0.1 else f"a factor of {factor:.3g}"
    yield "<h2>The guarantee</h2><dl>"
    yield (
        "<dt>Anyone who reads the release</dt><dd>Whatever a reader concludes about a person, the chance of "
        f"that conclusion would be the same, to within about {odds}, had the person been left out. That "
        "holds whatever else the reader knows, but for a chance of δ. Patterns in the population are not "
        f'hidden: showing them is the purpose.<p class="soft">{escape(guarantee.public)}</p></dd>'
    )
    yield (
        "<dt>The other party</dt><dd>Both parties already know each person's ID and class "
        f"({escape(spec.class_column)}). {escape(disclosure(spec))} The guarantee for the other columns:"
        f'<p class="soft">{escape(guarantee.partner)}</p></dd>'
    )
    yield (
        "<dt>Using it</dt><dd>Anything computed from the release, such as this page or a model, costs no "
        "more privacy. Another release about the same people does: the two values of ε add up.</dd></dl>"
    )


def _budget(spec: Spec, outcome: Outcome) -> Iterator[str]:
    spends = [(spend.label, float(spend.epsilon)) for spend in outcome.ledger]
    spent = sum(epsilon for _, epsilon in spends)
    yield "<h2>The budget</h2>"
    yield f"<p>Each step that looked at the data spent a part of ε = {float(spec.epsilon):g}.</p>"
    yield '<table class="budget"><tr><th>Step</th><th class="number">ε</th><th>Share</th></tr>'
    for step, epsilon in spends:
        yield (
            f'<tr><td>{escape(step)}</td><td class="number">{epsilon:.4g}</td><td><div class="bar">'
            f'<span class="c0" style="width:{epsilon / spent:.1%}"></span></div></td></tr>'
        )
    yield f'<tr><th>In all</th><th class="number">{spent:.4g}</th><th></th></tr></table>'
