"""The spec: everything public about a release. Both parties hold the same, and none of it is from data.

`schema` lists the keys, `parser` and `columns` give them their meaning, `clashes` checks them together, and
`model` is the result. A column's values are a `domains.Domain`, which may come from a `hierarchy` file.
"""

from release.spec.model import COUNT_COLUMNS, Column, Spec
from release.spec.parser import load_spec, parse_spec

__all__ = ["COUNT_COLUMNS", "Column", "Spec", "load_spec", "parse_spec"]
