"""Two parties' columns in, one differentially private table out.

    import release

    result = release.local("spec.toml", bank_rows, lender_rows)  # DataFrames or paths
    result.save("out")
    X, y, weights = result.training_data()

Names are imported on first use, so that the command line starts without numpy.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from release.api import local, simulate
    from release.errors import UserError
    from release.published.release import Release
    from release.spec import Spec, load_spec, parse_spec

__all__ = ["Release", "Spec", "UserError", "load_spec", "local", "parse_spec", "simulate"]
_MODULES = {
    "Release": "published.release",
    "Spec": "spec",
    "UserError": "errors",
    "load_spec": "spec",
    "local": "api",
    "parse_spec": "spec",
    "simulate": "api",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"release.{_MODULES[name]}"), name)
