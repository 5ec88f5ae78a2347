"""report.html: one self-contained page, made from the published values alone. It runs no script."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Context, Decimal
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from release.methods.synthetic.outcome import SyntheticOutcome
from release.published.report import synthetic, table

if TYPE_CHECKING:
    from release.methods.outcome import Outcome
    from release.privacy.guarantee import Guarantee
    from release.privacy.ledger import Spend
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


def render(spec: Spec, outcome: Outcome | SyntheticOutcome, program: str | None) -> str:
    """The page. Every text that came from a spec is escaped where it is put in."""
    # The two modules have the same functions, each for its own kind of outcome.
    kind: Any = synthetic if isinstance(outcome, SyntheticOutcome) else table
    origin = f"{kind.NOUN} from {spec.parties[0]} and {spec.parties[1]}"
    figures = {"privacy budget": f"ε = {outcome.guarantee.epsilon:g}", **kind.figures(spec, outcome)}
    sections = [
        [f'<p class="soft">{escape(origin)}</p>'] if spec.title else [],
        ['<div class="figures">', *(f"<div><b>{value}</b>{name}</div>" for name, value in figures.items())],
        ["</div>", f"<p>{kind.introduction(spec)}</p>"],
        _guarantee(outcome.guarantee),
        kind.details(spec, outcome),
        _budget(spec, outcome.ledger),
        [f'<p class="soft">Made with {escape(program)}.</p>'] if program else [],
    ]
    return PAGE.format(
        title=escape(spec.title or origin),
        style=Path(__file__).with_name("style.css").read_text(encoding="utf-8"),
        sections="\n".join(line for section in sections for line in section),
    )


def _guarantee(guarantee: Guarantee) -> Iterator[str]:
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
    yield f"<dt>The other party</dt><dd>{escape(guarantee.partner)}</dd>"
    yield (
        "<dt>Using it</dt><dd>Anything computed from the release, such as this page or a model, costs no "
        "more privacy. Another release about the same people does: the two values of ε add up.</dd></dl>"
    )


def _budget(spec: Spec, spends: list[Spend]) -> Iterator[str]:
    whole = float(spec.epsilon)  # The guarantee is for all of it, even if some was left unspent.
    has_rho = any(spend.rho for spend in spends)
    yield "<h2>The budget</h2>"
    yield f"<p>Each step that looked at the data spent a part of ε = {whole:g}."
    if has_rho:
        yield (
            "The steps that have a ρ add up under zero-concentrated differential privacy. They are paid for "
            "together, and each is shown with its share of that ε."
        )
    yield "</p>"
    rho = '<th class="number">ρ</th>' * has_rho
    yield f'<table class="budget"><tr><th>Step</th><th class="number">ε</th>{rho}<th>Share</th></tr>'
    for spend in spends:
        epsilon, rho = float(spend.epsilon), f"{float(spend.rho):.3g}" if spend.rho else ""
        numbers = "".join(
            f'<td class="number">{text}</td>' for text in [f"{epsilon:.4g}", rho][: 1 + has_rho]
        )
        bar = f'<div class="bar"><span class="c0" style="width:{epsilon / whole:.1%}"></span></div>'
        yield f"<tr><td>{escape(spend.label)}</td>{numbers}<td>{bar}</td></tr>"
    yield f'<tr><th>In all</th><th class="number">{whole:g}</th>{"<th></th>" * (1 + has_rho)}</tr></table>'
