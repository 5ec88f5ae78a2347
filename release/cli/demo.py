"""The bundled example: a bank and a lender, and made-up people who asked for a loan.

Approval depends on the lender's salary and the bank's job and savings together, so neither party's
file tells the whole story. Age, region and the loan's purpose have nothing to do with it.
"""

import math
import random

PEOPLE, TEST_PEOPLE = 6000, 2000
SPEC, BANK, LENDER, TEST = "spec.toml", "bank.csv", "lender.csv", "test.csv"

SPEC_TEXT = """\
# Both parties hold this file. All of it is public: take no range or list of values from the data.
parties = ["bank", "lender"]
epsilon = 1.0  # The privacy budget. Less is more private, and noisier.
id = "id"      # The column that matches a person's two rows. It is not released.

[class]        # What the release should predict. Both files have it.
column = "approved"
values = ["Y", "N"]

[columns.job]
owner = "bank"
values = [
  { Professional = ["Engineer", "Lawyer", "Doctor"] },
  { Trade = ["Plumber", "Electrician"] },
  { Artist = ["Writer", "Dancer"] },
]

[columns.age]
owner = "bank"
range = [18, 90]  # Both ends are allowed.
step = 1          # An interval may start at any step.

[columns.savings]
owner = "bank"
range = [0, 100000]
step = 5000

[columns.salary]
owner = "lender"
range = [0, 200000]
step = 5000

[columns.purpose]
owner = "lender"
values = [{ Property = ["House", "Renovation"] }, { Personal = ["Car", "Study", "Holiday"] }]

[columns.region]
owner = "lender"
values = ["North", "South", "East", "West"]
"""

# How steady each job's income is taken to be, in log-odds of approval.
_JOBS = {"Engineer": 2, "Lawyer": 2, "Doctor": 2, "Plumber": 0, "Electrician": 0, "Writer": -3, "Dancer": -3}
_BANK_COLUMNS = ("id", "job", "age", "savings", "approved")
_LENDER_COLUMNS = ("id", "salary", "purpose", "region", "approved")


def files() -> dict[str, bytes]:
    """The spec, each party's rows, and further people to test on, by file name."""
    generator = random.Random(2014)  # The same people every time. A release's noise has no seed.
    people = [_person(generator, number) for number in range(1, PEOPLE + TEST_PEOPLE + 1)]
    known, others = people[:PEOPLE], people[PEOPLE:]
    return {
        SPEC: SPEC_TEXT.encode(),
        BANK: _csv(known, _BANK_COLUMNS),
        LENDER: _csv(generator.sample(known, PEOPLE), _LENDER_COLUMNS),
        TEST: _csv(others, tuple(others[0])),
    }


def _person(generator: random.Random, number: int) -> dict[str, object]:
    job = generator.choice(list(_JOBS))
    salary = round(min(200_000, generator.lognormvariate(math.log(55_000), 0.45)), -2)
    savings = round(min(100_000, generator.expovariate(1 / 20_000)), -1)
    log_odds = _JOBS[job] + (salary - 65_000) / 9_000 + 3 * (savings >= 25_000)
    return {
        "id": f"P{number:05}",
        "job": job,
        "age": int(generator.triangular(18, 90, 35)),
        "savings": int(savings),
        "salary": int(salary),
        "purpose": generator.choice(["House", "Renovation", "Car", "Study", "Holiday"]),
        "region": generator.choice(["North", "South", "East", "West"]),
        "approved": "Y" if generator.random() < 1 / (1 + math.exp(-log_odds)) else "N",
    }


def _csv(people: list[dict[str, object]], columns: tuple[str, ...]) -> bytes:
    rows = [columns, *([str(person[name]) for name in columns] for person in people)]
    return "".join(",".join(row) + "\n" for row in rows).encode()
