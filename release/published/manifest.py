"""release.json: what a release means. With release.csv, it is all that a later program needs to read one."""

import json
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from release.errors import UserError
from release.methods.cut import Cut
from release.methods.outcome import Outcome
from release.privacy.guarantee import Guarantee
from release.privacy.ledger import Spend, as_written
from release.spec import Spec, parse_spec
from release.spec.domains import Domain, Span
from release.text import quote, read_text

FORMAT, VERSION = "distdiffgen release", 2
MOST_BYTES = 2**30


class Heading(msgspec.Struct):
    format: str
    version: int


class Node(msgspec.Struct):
    label: str
    positions: tuple[int, int]


class Step(msgspec.Struct, omit_defaults=True):
    step: str
    epsilon: float
    rho: float | None = None


class Manifest(Heading, kw_only=True, omit_defaults=True):
    """Version 2 adds `program`, `rho`, and keys to the spec."""

    program: str | None = None
    guarantee: Guarantee
    budget: list[Step]
    noise_sd: float
    settings: dict[str, Any]
    cut: dict[str, list[Node]]
    spec: dict[str, Any]

    def spends(self) -> list[Spend]:
        return [
            Spend(each.step, as_written(each.epsilon), rho=None if each.rho is None else as_written(each.rho))
            for each in self.budget
        ]


def encode(spec: Spec, outcome: Outcome, program: str | None) -> bytes:
    """Public values alone: no row count, byte count, time or host."""
    cut = {
        column.name: [Node(column.domain.label(span), span) for span in outcome.cut.nodes[column.name]]
        for column in spec.columns
    }
    manifest = Manifest(
        format=FORMAT,
        version=VERSION if program else 1,  # A release that was loaded from version 1 stays as it was.
        program=program,
        guarantee=outcome.guarantee,
        budget=[
            Step(each.label, float(each.epsilon), None if each.rho is None else float(each.rho))
            for each in outcome.ledger
        ],
        noise_sd=outcome.noise_sd,
        settings=outcome.settings,
        cut=cut,
        spec=spec.to_dict(),
    )
    # The standard library writes a float as its repr, which no platform or version changes.
    plain = msgspec.to_builtins(manifest, enc_hook=_number)
    return (json.dumps(plain, indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read(path: Path) -> tuple[Manifest, Spec, Cut]:
    """The file's contents, with its spec and cut checked against each other."""
    text = read_text(path, MOST_BYTES)
    try:
        heading = msgspec.json.decode(text, type=Heading)
        if heading.format != FORMAT or not 1 <= heading.version <= VERSION:
            raise UserError(
                f"this program reads up to version {VERSION} of {quote(FORMAT)}, and this is version "
                f"{heading.version} of {quote(heading.format)}: upgrade distdiffgen"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        spec = parse_spec(manifest.spec)
        nodes = {each.name: _spans(each.name, each.domain, manifest.cut) for each in spec.columns}
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path} is damaged, or is not a release: {error}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return manifest, spec, Cut(nodes)


def _number(value: object) -> float:
    if isinstance(value, Fraction):
        return float(value)
    raise NotImplementedError(f"release.json cannot hold a {type(value).__name__}")


def _spans(name: str, domain: Domain, cut: dict[str, list[Node]]) -> tuple[Span, ...]:
    nodes = cut.get(name, [])
    spans = tuple(Span(*node.positions) for node in nodes)
    edges = [0, *(span.stop for span in spans)]
    covers = edges[-1] == domain.size and spans == tuple(
        pair for pair in pairwise(edges) if pair[0] < pair[1]
    )
    try:
        if covers and [domain.label(span) for span in spans] == [node.label for node in nodes]:
            return spans
    except KeyError:
        pass  # These positions are no node of the taxonomy.
    raise UserError(f"the cut of {quote(name)} does not fit that column's domain")
