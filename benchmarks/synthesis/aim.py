"""AIM with a trusted curator, from dpmm. It runs in dpmm's own environment, and imports nothing of ours.

Arguments: a CSV of codes, a JSON object of `AIMGM`'s settings, and the CSV to write.
"""

import json
import sys

import pandas as pd


def main(source: str, settings: str, target: str) -> None:
    from dpmm.models.aim import AIMGM

    model, codes = AIMGM(**json.loads(settings)), pd.read_csv(source)
    model.fit(codes)
    model.generate(len(codes)).to_csv(target, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
