"""The files of a release."""

import os
from pathlib import Path

from release.errors import UserError
from release.methods.outcome import Outcome
from release.published import counts, manifest, report
from release.spec import Spec

COUNTS, MANIFEST, REPORT = "release.csv", "release.json", "report.html"


def encode(spec: Spec, outcome: Outcome, program: str | None) -> dict[str, bytes]:
    """Each file's bytes, by name. The manifest is last, so a folder that has it is whole."""
    return {
        COUNTS: counts.encode(spec, outcome),
        REPORT: report.render(spec, outcome, program).encode(),
        MANIFEST: manifest.encode(spec, outcome, program),
    }


def read(folder: str | os.PathLike[str]) -> tuple[Spec, Outcome, str | None]:
    """What `encode` was given. The path of a file in the folder does as well."""
    home = Path(folder)
    if home.is_file() and home.name in (COUNTS, MANIFEST, REPORT):
        home = home.parent
    if not (home / MANIFEST).is_file():
        raise UserError(f"{folder} is not the folder of a release: there is no {home / MANIFEST}")
    stored, spec, cut = manifest.read(home / MANIFEST)
    whole, noisy = counts.read(home / COUNTS, spec, cut)
    outcome = Outcome(cut, noisy, whole, stored.spends(), stored.guarantee, stored.noise_sd, stored.settings)
    return spec, outcome, stored.program
