"""The scripts in examples/ and docs/research/paper.md run as they stand, with full-size keys."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PRINTS = {
    "millionaires.py": "Alice is richer: Alice learns False, and Bob learns False",
    "covariance.py": "covariance: 1.8157 securely, 1.8157 in the clear",
    "best_feature.py": "best feature: over 60",  # It leads by over 200: another wins with chance < 1e-20.
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(name):
    done = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True, check=False)
    assert (done.stdout.strip(), done.stderr, done.returncode) == (PRINTS[name], "", 0)


def test_the_ten_row_example():
    page = (EXAMPLES.parent / "docs/research/paper.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    winner, noisy = done.stdout.split()
    assert winner in ("job", "sex")
    assert 0 < abs(float(noisy) - 2) < 20  # Laplace noise of scale 1 fails this with chance 2e-9.
