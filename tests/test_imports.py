"""Imports run one way: a part may import only the parts that come before it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A module that is directly in a package belongs to that package's own place in this order.
ORDER = [
    "mpc.errors",
    "mpc.meter",
    "mpc.terminal",
    "mpc.numbers",
    "mpc.paillier",
    "mpc.net",
    "mpc.side",
    "mpc.party",
    "mpc.workers",
    "mpc.packed",
    "mpc.transfers",
    "mpc.share",
    "mpc.ciphertexts",
    "mpc.weights",
    "mpc.work",
    "mpc.run",
    "mpc.measuring",
    "mpc",
    "protocols.steps",
    "protocols",
    "release.errors",
    "release.limits",
    "release.text",
    "release.delimiters",
    "release.csvtext",
    "release.atomic",
    "release.stored",
    "release.spec",
    "release.reading",
    "release.privacy",
    "release.methods",
    "release.published",
    "release.session",
    "release.forecast",
    "release.api",
    "release.cli",
    "release",
    "benchmarks",
]


def place(module):
    part = ".".join(module.split(".")[:2])
    return ORDER.index(part if part in ORDER else module.partition(".")[0])


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)


@pytest.mark.parametrize("package", ["mpc", "protocols", "release"])
def test_imports_run_one_way(package):
    backwards = [
        f"{module} imports {imported}"
        for path in (ROOT / package).rglob("*.py")
        for module in [".".join(path.relative_to(ROOT).with_suffix("").parts)]
        for imported in imports(path)
        if imported.partition(".")[0] in ORDER and place(imported) > place(module)
    ]
    assert not backwards, "\n".join(backwards)
