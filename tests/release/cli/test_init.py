import tomllib

import pandas as pd
import pytest

from release.cli import main
from release.errors import UserError
from release.spec import load_spec

BANK = "Export of today\n\n;Customer ID;job;count;approved\n0;7001;Astronaut;31337;maybe\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bank.csv").write_text(BANK)
    pd.DataFrame({"customer id": [7001], 'net "pay"': [90210], "APPROVED": "maybe"}).to_excel("lender.xlsx")
    return tmp_path


def test_a_draft_holds_names_alone_and_loads_once_filled_in(folder):
    assert main(["init", "bank.csv", "lender.xlsx", "--out", "spec.toml"]) == 0
    draft = (folder / "spec.toml").read_text()
    assert not [value for value in ("7001", "Astronaut", "31337", "90210", "maybe") if value in draft]
    with pytest.raises(UserError, match=r"(?s)\[class\].*\[columns.job\] needs exactly one of"):
        load_spec("spec.toml")

    (folder / "spec.toml").write_text(draft.replace("\n# values =", "\nvalues ="))
    spec = load_spec("spec.toml")
    assert (spec.parties, spec.id, spec.class_column) == (("bank", "lender"), "Customer ID", "approved")
    assert [(column.heading, column.owner) for column in spec.columns] == [
        ("job", 0),
        ("count", 0),
        ('net "pay"', 1),
    ]


def test_names_can_be_typed(capsys):
    main(["init", "--columns", "id,job", "--columns", "id", "pay", "--class", "ok", "--parties", "a", "b"])
    table = tomllib.loads(capsys.readouterr().out)
    assert (table["id"], table["class"]) == ("id", {"column": "ok"})
    assert table["columns"] == {"job": {"owner": "a"}, "pay": {"owner": "b"}}


def test_one_party_can_draft_its_half_from_a_bare_header(folder, capsys):
    (folder / "bank.csv").write_text("id\tjob\tapproved\n")
    assert main(["init", "bank.csv"]) == 0
    draft = capsys.readouterr().out
    assert list(tomllib.loads(draft)["columns"]) == ["job", "approved"]
    assert "TODO: name the class column" in draft


@pytest.mark.parametrize(
    "rows",
    [
        "7001,Astronaut,no\n7002,Baker,yes\n",
        "a1,Astronaut,no\nb2,Baker,no\n",
        "ann,Astronaut,no\nbob,Baker,yes\n",
        "ann,Astronaut,no\n",
        "P01,Astronaut,ID,no\nP02,Baker,WA,yes\n",
        "ann,Baker,WA,no\nbob,Astronaut,ID,no\n",
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(folder, capsys, rows):
    (folder / "bank.csv").write_text(rows)
    assert main(["init", "bank.csv"]) == 1
    out, err = capsys.readouterr()
    assert (out, "--id" in err, "Astronaut" in err) == ("", True, False)


def test_any_header_is_found_once_its_id_is_named(folder, capsys):
    (folder / "bank.csv").write_text("person,2023\nann,4\n")
    assert main(["init", "bank.csv", "--id", "person"]) == 0
    assert list(tomllib.loads(capsys.readouterr().out)["columns"]) == ["2023"]


def test_a_sheet_of_notes_is_passed_over(capsys):
    with pd.ExcelWriter("lender.xlsx") as book:
        pd.DataFrame({"Author": ["Sales"], "Status": "final"}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"Account No.": [7001], "pay": 5}).to_excel(book, sheet_name="Data")
    assert main(["init", "lender.xlsx"]) == 0
    assert list(tomllib.loads(capsys.readouterr().out)["columns"]) == ["pay"]


def test_a_spec_is_never_overwritten(folder):
    (folder / "spec.toml").write_text("mine")
    assert main(["init", "bank.csv", "--out", "spec.toml"]) == 1
    assert (folder / "spec.toml").read_text() == "mine"
