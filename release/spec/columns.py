"""From the keys of one `[columns.NAME]` section to a `Column`."""

import re
from pathlib import Path
from typing import Any

from release import limits
from release.errors import UserError
from release.spec import schema
from release.spec.domains import Branch, Domain, Grid, Taxonomy
from release.spec.domains.taxonomy import as_values
from release.spec.hierarchy import read_hierarchy
from release.spec.model import Column
from release.spec.names import as_decimal, as_listed, as_name, party_index
from release.text import fold, quote


def parse_column(name: str, table: object, parties: tuple[str, str], folder: Path) -> Column:
    """Its hierarchy file, if it names one, is found in `folder`."""
    name = as_name(name, "a column's name")
    keys = schema.convert(table, schema.ColumnKeys)
    if sum(each is not None for each in (keys.values, keys.hierarchy, keys.range)) != 1:
        raise UserError("needs exactly one of `values`, `hierarchy` and `range`")
    missing = None if keys.missing is None else as_name(keys.missing, "missing")
    if missing is None and (keys.missing_values or keys.out_of_range == "missing"):
        raise UserError('needs a category for missing values: add missing = "Unknown"')
    missing_values = sorted({fold(as_name(value, "a missing value")) for value in keys.missing_values})

    domain: Domain
    if keys.range is not None:
        if missing is not None and re.fullmatch(r"[-+]?[\d.,]+", missing):
            raise UserError(f'missing names a category, such as "Unknown": list {missing} in missing_values')
        low, high = (as_decimal(end, "each end of the range") for end in keys.range)
        domain = Grid(low, high, as_decimal(1 if keys.step is None else keys.step, "step"), missing)
    elif keys.step is not None or keys.out_of_range is not None:
        raise UserError("`step` and `out_of_range` go with a `range`, and this column has categories")
    else:
        domain = Taxonomy(_categories(keys, keys.header or name, folder))
        if missing is not None and (missing := as_listed(missing, domain.leaves)) not in domain.leaves:
            domain = Taxonomy((*domain.branches, Branch(missing)))
        if both := set(missing_values) & {fold(leaf) for leaf in domain.leaves if leaf != missing}:
            raise UserError(f"{quote(min(both))} is both a category and one of the missing_values")

    return Column(
        name=name,
        owner=party_index(parties, keys.owner),
        domain=domain,
        header=None if keys.header is None else as_name(keys.header, "header"),
        missing=missing,
        missing_values=tuple(missing_values),
        out_of_range=keys.out_of_range or "error",
        hierarchy=keys.hierarchy,
    )


def _categories(keys: schema.ColumnKeys, heading: str, folder: Path) -> tuple[Branch, ...]:
    if keys.hierarchy is None:
        return _branches(keys.values or [], 1)
    # A spec written on Windows must find its files on the partner's Linux.
    path = folder / as_name(keys.hierarchy, "hierarchy").replace("\\", "/")
    # Through the rules for inline values, so that `to_dict` writes nothing that `parse_spec` refuses.
    return _branches(as_values(read_hierarchy(path, heading)), 1)


def _branches(values: list[Any], depth: int) -> tuple[Branch, ...]:
    limits.check(depth, limits.TREE_DEPTH, "levels")
    limits.check(len(values), limits.CATEGORIES, "categories")
    branches = []
    for value in values:
        if not isinstance(value, dict):
            branches.append(Branch(as_name(value, "a value")))
            continue
        for name, members in value.items():
            name = as_name(name, "a group's name")
            if not isinstance(members, list | tuple) or not (children := _branches(list(members), depth + 1)):
                raise UserError(
                    f'the group {quote(name)} needs a list of members, as in {{ G = ["a", "b"] }}'
                )
            branches.append(Branch(name, children))
    return tuple(branches)
