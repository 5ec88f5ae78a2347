"""The bundled example of real partners: a hospital and an insurer, with two months of made-up exports.

Each has people whom the other lacks, its own headings, and its own way to write things. Only the hospital
knows who was admitted. That depends on its patients' age and smoking, and on the insurer's claims.
"""

import csv
import io
import math
import random
from dataclasses import dataclass
from datetime import date, timedelta

FOLDER = "partners"
MONTHS = ("january", "february")
FIRST_RUN = ("spec.toml", "hospital-january.csv", "insurer-january.csv")
IN_BOTH, PATIENTS_ONLY, MEMBERS_ONLY, TEST_PEOPLE = 4000, 800, 1400, 1000
NEW_A_MONTH = 300  # People in both lists who take the place of others.

SPEC_TEXT = """\
parties = ["hospital", "insurer"]
epsilon = 1.0
id = "email"
join = "hidden"        # Neither learns who is on the other's list.

[class]
column = "admitted"
values = ["Yes", "No"]
owner = "hospital"     # Only the hospital's file has it.

[columns.born]
owner = "hospital"
range = [1930-01-01, 2004-12-31]
step = "year"

[columns.smoker]
owner = "hospital"
values = ["Yes", "No"]
aliases = { Yes = ["Y"], No = ["N"] }
missing = "Unknown"

[columns.zip]
owner = "insurer"
values = [{ Boston = ["02108", "02116", "02127"] }, { Cambridge = ["02138", "02139"] }]

[columns.claims]
owner = "insurer"
range = [0, 20000]
step = 100
out_of_range = "clamp"

[files.hospital]
headers = { email = "Patient e-mail", born = "Date of birth" }
date_order = "mdy"

[files.insurer]
headers = { email = "Member login", zip = "ZIP code", claims = "Claims this year" }
"""

_ZIP_CODES = ("02108", "02116", "02127", "02138", "02139")
_FIRST_BIRTH, _LAST_BIRTH = date(1930, 1, 1), date(2004, 12, 31)

Row = dict[str, str]


@dataclass(frozen=True)
class _Person:
    email: str
    born: date
    smoker: str
    zip_code: str
    claims: float
    admitted: str


def files() -> dict[str, bytes]:
    """The spec, each party's export for each month, and further people to test on, by file name."""
    generator = random.Random(2020)  # The same people every time.
    numbers = iter(generator.sample(range(100_000, 1_000_000), 20_000))

    def people(count: int) -> list[_Person]:
        return [_person(generator, next(numbers)) for _ in range(count)]

    both, patients, members = people(IN_BOTH), people(PATIENTS_ONLY), people(MEMBERS_ONLY)
    made = {"spec.toml": SPEC_TEXT.encode()}
    for month in MONTHS:
        for party, row_of, own in (("hospital", _patient, patients), ("insurer", _member, members)):
            listed = generator.sample(both + own, len(both + own))
            made[f"{party}-{month}.csv"] = _csv([row_of(person) for person in listed])
        both = both[NEW_A_MONTH:] + people(NEW_A_MONTH)
    return made | {"test.csv": _csv([_whole(person) for person in people(TEST_PEOPLE)])}


def _person(generator: random.Random, number: int) -> _Person:
    born = _FIRST_BIRTH + timedelta(generator.randint(0, (_LAST_BIRTH - _FIRST_BIRTH).days))
    (smoker,) = generator.choices(["Y", "N", ""], [25, 70, 5])
    claims = round(generator.lognormvariate(math.log(1200), 1.2), 2)
    log_odds = (1960 - born.year) / 10 + 2 * (smoker == "Y") + 1.5 * math.log(claims / 1500)
    admitted = "Yes" if generator.random() < 1 / (1 + math.exp(-log_odds)) else "No"
    return _Person(
        f"person{number}@example.org", born, smoker, generator.choice(_ZIP_CODES), claims, admitted
    )


def _patient(person: _Person) -> Row:
    return {
        "Patient e-mail": person.email.capitalize(),
        "Date of birth": f"{person.born:%m/%d/%Y}",
        "Smoker": person.smoker,
        "Admitted": person.admitted,
    }


def _member(person: _Person) -> Row:
    return {
        "Member login": person.email,
        "ZIP code": person.zip_code.lstrip("0"),  # As a spreadsheet leaves it.
        "Claims this year": f"${person.claims:,.2f}",
    }


def _whole(person: _Person) -> Row:
    return {
        "born": person.born.isoformat(),
        "smoker": person.smoker,
        "zip": person.zip_code,
        "claims": f"{person.claims:.2f}",
        "admitted": person.admitted,
    }


def _csv(rows: list[Row]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
