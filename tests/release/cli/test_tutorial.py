"""The tutorial and the API's example, run as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd

from release import Release, cli
from release.atomic import write_folder
from release.cli import demo

DOCS = Path(__file__).parents[3] / "docs"


def follow(page):
    """Run each command and program of a page, in order, and save its spec. Gives the commands' names."""
    commands = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S):
        if language == "toml":
            assert "TODO" in Path("spec.toml").read_text(encoding="utf-8")
            Path("spec.toml").write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            for program, *arguments in map(shlex.split, text.splitlines()):
                assert (program, cli.main(arguments)) == ("distdiffgen", 0)
                commands.append(arguments[0])
    return commands


def test_the_tutorial_goes_from_two_exports_to_a_scored_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert follow("making/tutorial.md") == [
        "demo",
        "init",
        "check",
        "check",
        "local",
        "evaluate",
        "generalize",
    ]
    assert float(re.search(r"([\d.]+)% right", capsys.readouterr().out)[1]) > 65  # Guessing gives 50.
    table, applicants = pd.read_csv("loans/release.csv"), pd.read_csv("applicants.csv")
    assert len(applicants.merge(table, on=list(table)[:-2])) == demo.TEST_PEOPLE


def test_the_example_of_the_api(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_folder("example", demo.files())
    follow("using/python.md")
    assert float(capsys.readouterr().out.split()[0]) > 0.65
    assert Release.load("from-python").guarantee.epsilon == 1
