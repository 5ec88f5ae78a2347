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
        "ann,Astronaut,refused\nbob,Baker,41\n",
        "ann,Astronaut,NA,none\nbob,Baker,41,7\n",
        "ann,Astronaut,refused,refused\nbob,Baker,41,7\n",
        "ann@x.org,Astronaut,lots,few\nbob@y.org,Baker,41,7\n",
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(folder, capsys, rows):
    (folder / "bank.csv").write_text(rows)
    assert main(["init", "bank.csv"]) == 1
    out, err = capsys.readouterr()
    assert (out, "--id" in err, "Astronaut" in err) == ("", True, False)


@pytest.mark.parametrize(
    "rows",
    [
        'Member,ZIP code,Claims\nann@example.org,2108,$729.24\nbob@example.org,,"$3,236.79"\n',
        "Export of 2 May\n\nMember;ZIP code;Claims\nann;2108;7,5\nbob;2127;NA\n",
        "Member login,ZIP code,Claims\n",
    ],
)
def test_words_above_columns_of_figures_are_a_header(folder, capsys, rows):
    (folder / "bank.csv").write_text(rows)
    assert main(["init", "bank.csv"]) == 0
    assert list(tomllib.loads(capsys.readouterr().out)["columns"])[-2:] == ["ZIP code", "Claims"]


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


@pytest.fixture
def drafted(folder, capsys):
    def drafted(first, second, *options):
        (folder / "a.csv").write_text(first)
        (folder / "b.csv").write_text(second)
        status = main(["init", "a.csv", "b.csv", *options])
        out, err = capsys.readouterr()
        return err if status else tomllib.loads(out)

    return drafted


def test_untouched_exports_get_their_headings_an_owner_and_a_range_of_dates(folder):
    (folder / "a.csv").write_text(
        "Patients\n\nPatient ID,E-mail,Date of birth,Admitted\n1,a@b.org,3/4/1961,Y\n"
    )
    (folder / "b.csv").write_text("Member No;EmailAddress;Claims\n9;A@b.org;$12.00\n")
    assert main(["init", "a.csv", "b.csv", "--class", "admitted", "--out", "spec.toml"]) == 0
    draft = (folder / "spec.toml").read_text()
    for comment in ("# values =", "# range = [19", "# step =", "# date_order ="):
        draft = draft.replace(f"\n{comment}", f"\n{comment[2:]}")
    (folder / "spec.toml").write_text(draft)
    spec = load_spec("spec.toml")
    assert (spec.id, spec.class_owner, spec.files[1].headers) == ("E-mail", 0, {"E-mail": "EmailAddress"})
    assert (spec.columns[1].domain.kind, spec.files[0].date_order) == ("date", "dmy")
    assert [column.name for column in spec.columns] == ["Patient ID", "Date of birth", "Member No", "Claims"]


def test_a_login_is_paired_with_an_address_and_the_draft_asks_to_check_that(folder, capsys):
    (folder / "a.csv").write_text("Patient e-mail,Smoker,Admitted\n")
    (folder / "b.csv").write_text("Member login,Claims\n")
    assert main(["init", "a.csv", "b.csv", "--class", "Admitted"]) == 0
    table = tomllib.loads(draft := capsys.readouterr().out)
    assert (table["id"], list(table["columns"])) == ("Patient e-mail", ["Smoker", "Claims"])
    assert table["files"]["b"]["headers"] == {"Patient e-mail": "Member login"}
    assert 'TODO: check that "Member login"' in draft


def test_each_file_takes_the_named_headings_that_it_has(drafted):
    options = ["--id", "member", "--id", "site", "--id", "number", "--class", "ok", "--class", "result"]
    table = drafted("site,number,ok,x\n", "member,site,result,z\n", *options)
    assert (table["id"], table["class"], list(table["columns"])) == (
        ["site", "number"],
        {"column": "ok"},
        ["x", "z"],
    )
    assert table["files"] == {"a": {}, "b": {"headers": {"number": "member", "ok": "result"}}}


def test_numbers_under_different_headings_are_not_taken_for_one_id(drafted):
    assert "id" not in drafted("patient_id,x\n", "Member No,z\n")


def test_typed_names_that_leave_out_the_id_say_nothing_of_the_class(capsys):
    main(["init", "bank.csv", "--columns", "pay", "--class", "approved"])
    assert "owner" not in tomllib.loads(capsys.readouterr().out)["class"]
    main(["init", "bank.csv", "--columns", "customer id", "pay", "--class", "approved"])
    assert tomllib.loads(capsys.readouterr().out)["class"]["owner"] == "bank"


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ("id,z\n", ["--class", "aproved"], "neither file has a column 'aproved' (did you mean 'approved'?)"),
        ("Member No,z\n", ["--id", "id"], "b.csv has no column 'id'"),
        ("member,z\n", ["--id", "id"], "b.csv: there is no column 'id'"),
        ("id,z\n", ["--class", "x", "--class", "approved"], "there is one class"),
    ],
)
def test_a_missing_heading_is_named_and_the_separator_is_not_blamed(drafted, second, options, message):
    error = drafted("id,x,approved\n", second, *options)
    assert message in error
    assert "separator" not in error


def test_a_value_with_the_name_of_the_class_is_not_taken_for_its_heading(drafted):
    table = drafted("id,admitted\n", "id,claim\n7001,Admitted\n", "--class", "admitted")
    assert (list(table["columns"]), table["class"]["owner"]) == (["claim"], "a")
