"""A logistic regression on two parties' columns, with the second party's labels. Only the weights are opened.

It takes full gradient steps, with clip(1/2 + z/4, 0, 1) for the sigmoid. The weights get no noise, so they
are not differentially private.
"""

from typing import Any

import numpy as np

from mpc import Party, run_pair
from protocols import clip, concatenate, divide, matmul, reveal, share

ROWS, COLUMNS, STEPS = 500, 4, 10


def train(party: Party, own: tuple[Any, Any]) -> Any:
    columns, labels = own
    x = concatenate(share(party, columns, bits=3, signed=True, digits=3), axis=1)
    y = share(party, labels, bits=1, owner=1)
    weights: Any = np.zeros(COLUMNS, int)
    for _ in range(STEPS):
        errors = clip(party, 0.5 + matmul(party, x, weights) * 0.25, 0, 1) - y
        weights = weights - divide(party, matmul(party, errors, x), ROWS, digits=4)
    return reveal(party, weights)


random = np.random.default_rng(0)
x = random.normal(size=(ROWS, COLUMNS))
y = x @ [1.0, -2.0, 0.0, 0.5] + random.logistic(size=ROWS) > 0
secure, _ = run_pair(train, (x[:, :2], None), (x[:, 2:], y))

clear = np.zeros(COLUMNS)
for _ in range(STEPS):
    clear -= (np.clip(0.5 + x @ clear / 4, 0, 1) - y) @ x / ROWS
print("securely:", secure.round(4).tolist())
print("in the clear:", clear.round(4).tolist())
