"""Whole runs of the command."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mpc
from release import Release, cli
from release.cli import demo
from release.session import one_machine as session
from release.session import progress

PAIR = ["spec.toml", "bank.csv", "lender.csv"]
COMMAND = [sys.executable, "-m", "release"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    for name, data in demo.files().items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.chdir(tmp_path)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def test_the_demo_runs_twice_and_never_overwrites():
    for folder in ("distdiffgen-demo", "distdiffgen-demo-2"):
        run = subprocess.run([*COMMAND, "demo"], capture_output=True, encoding="utf-8")
        assert (run.returncode, run.stderr) == (0, "")
        for part in ("The cut", "noisy_count", "The budget", "The cost", f"evaluate {folder}"):
            assert part in run.stdout
        assert sorted(os.listdir(folder)) == [
            "bank.csv",
            "lender.csv",
            "partners",
            "release",
            "spec.toml",
            "test.csv",
        ]
        assert sorted(os.listdir(f"{folder}/release")) == ["release.csv", "release.json", "report.html"]
    first, second = (Release.load(f"{folder}/release") for folder in ("distdiffgen-demo", folder))
    assert first.files() != second.files()
    assert first.evaluate("test.csv").ca.accuracy > 0.7  # Guessing gives 0.5.


def test_simulate_then_evaluate(capsys):
    assert cli.main(["simulate", *PAIR, "--out", "out", "--workers", "1"]) == 0
    shown = capsys.readouterr().out
    assert "6,000 of 6,000 matched" in shown
    assert "Wrote release.csv" in shown
    assert cli.main(["evaluate", "out", "test.csv", "--json", "--train", "bank.csv", "lender.csv"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["rows"] == demo.TEST_PEOPLE
    assert figures["LA"]["accuracy"] < 0.55 < 0.7 < figures["CA"]["accuracy"]
    assert figures["BA"]["auc"] > 0.9
    assert cli.main(["evaluate", "out", "test.csv"]) == 0
    text = capsys.readouterr().out
    assert f"{figures['CA']['accuracy']:.1%}" in text
    assert "BA" not in text


def test_generalize_to_a_file_or_standard_output(made_up, capfd):
    made_up().save("out")
    Path("new.csv").write_text("Applicants\n\nID;Job;Sex;Salary\n007;writer;M;29,5\n=8;Lawyer;F;30\n")
    expected = 'id,job,sex,salary\n007,Artist,Any,"[18, 30)"\n\'=8,Professional,Any,"[30, 99]"\n'
    assert cli.main(["generalize", "out", "new.csv"]) == 0
    assert capfd.readouterr().out == expected
    assert cli.main(["generalize", "out", "new.csv", "--out", "g.csv"]) == 0
    assert cli.main(["generalize", "out", "new.csv", "--out", "g.csv"]) == 1
    assert Path("g.csv").read_text() == expected


@pytest.mark.parametrize(
    ("command", "name", "old", "new", "named"),
    [
        ("simulate", "bank.csv", "P00002", "P00001", "P00001"),
        ("local", "lender.csv", "North", "Nroth", "Nroth"),
        ("simulate", "bank.csv", ",33,", ",inf,", "inf"),
        ("simulate", "lender.csv", "region", "place", "region"),
        ("simulate", "bank.csv", "P00002", "P99999", "same people"),
        ("local", "spec.toml", "epsilon = 1.0", "epsilon = 0", "epsilon"),
    ],
)
def test_bad_input_gives_a_message_and_no_release(capfd, command, name, old, new, named):
    edit(name, old, new)
    assert cli.main([command, *PAIR, "--out", "out"]) == 1
    message = capfd.readouterr().err
    assert named in message
    assert "Traceback" not in message
    assert sorted(os.listdir()) == sorted(demo.files())


@pytest.mark.parametrize("command", [["local", *PAIR], ["simulate", *PAIR], ["demo"]])
@pytest.mark.parametrize("out", [".", "bank.csv", "bank.csv/out"])
def test_an_unusable_folder_is_refused_before_anything_is_spent(monkeypatch, capsys, command, out):
    monkeypatch.setattr(session, "take_part", None)
    assert cli.main([*command, "--out", out]) == 1
    assert out in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["simulate", "absent.toml", *PAIR[1:], "--out", "out"], "absent.toml"),
        (["simulate", *PAIR[:2], "absent.csv", "--out", "out"], "absent.csv"),
        (["evaluate", "absent", "test.csv"], "absent is not the folder of a release"),
        (["generalize", "out", "test.csv", "--out", "rows.xlsx"], "writes CSV"),
        (["generalize", "test.csv", "test.csv"], "test.csv is not the folder of a release"),
    ],
)
def test_a_wrong_path_is_named(capsys, arguments, named):
    assert cli.main(arguments) == 1
    assert named in capsys.readouterr().err


def test_the_partners_failures_are_messages_and_a_bug_is_not(monkeypatch, capsys):
    def fail_with(error):
        def run(*args, **options):
            raise error

        monkeypatch.setattr(session, "run_simulated", run)
        return cli.main(["simulate", *PAIR, "--out", "out"])

    for kind in (mpc.Disagreement, mpc.LinkError):
        assert fail_with(kind("the cause")) == 1
        assert capsys.readouterr().err == "distdiffgen: the cause\n"
    with pytest.raises(ValueError, match="a bug"):
        fail_with(ValueError("a bug"))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--workers", "0"], "from 1 to"),
        (["--scheduler", "tcp://127.0.0.1:1"], 'pip install ".[dask]"'),
    ],
)
def test_unusable_workers_are_refused_with_the_arguments(monkeypatch, capsys, option, message):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SystemExit, match="2"):
        cli.main(["local", *PAIR, "--out", "out", *option])
    assert message in capsys.readouterr().err


def test_closed_standard_output_is_no_error(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert cli.main(["simulate", *PAIR, "--out", "out"]) == 0
    sys.stdout.close()


def test_the_parties_file_settings_reach_evaluate_through_the_spec(made_up, capsys):
    made_up().save("out")
    Path("one.csv").write_text("id,job,sex,approved\n1,Writer,F,Y\n2,Writer,F,N\n")
    Path("two.csv").write_text("id;salary;approved\n1;20,125;Y\n2;50,125;N\n")
    Path("new.csv").write_text("job,sex,salary,approved\nWriter,F,20,Y\n")
    Path("spec.toml").write_text(demo.SPEC_TEXT + '[files.lender]\ndecimal = ","\n')
    arguments = ["evaluate", "out", "new.csv", "--json", "--train", "one.csv", "two.csv"]
    assert cli.main(arguments) == 1
    assert "--spec" in capsys.readouterr().err
    assert cli.main([*arguments, "--spec", "spec.toml"]) == 0
    assert json.loads(capsys.readouterr().out)["BA"] == {"accuracy": 1.0, "auc": None}


def test_help_describes_every_argument_and_imports_nothing_heavy():
    (commands,) = cli.build_parser()._subparsers._group_actions
    assert tuple(commands.choices) == cli.COMMANDS
    for parser in commands.choices.values():
        assert parser.description in parser.format_help()
        assert all(action.help for action in parser._actions)
    run = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True)
    imported = {line.split()[-1] for line in run.stderr.decode().splitlines()}
    assert run.returncode == 0
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "mpc", "gmpy2", "msgspec", "tqdm", "cryptography"}


def test_a_terminal_that_lacks_greek_letters_does_not_fail_the_run():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run([*COMMAND, "simulate", *PAIR, "--out", "out"], capture_output=True, env=environment)
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"epsilon = 1" in run.stdout


@posix_only
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_goes_away_is_no_error(made_up, monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    made_up().save("out")
    Path("new.csv").write_text("job,sex,salary\n" + "Writer,F,20\n" * 20_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "generalize", "out", "new.csv"], **pipes) as process:
        assert process.stdout.readline() == b"job,sex,salary\n"
        assert process.stdout.readline()  # The command is now in the middle of a long write.
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (cli.PIPE_CLOSED, b"")


@posix_only
def test_ctrl_c_ends_both_parties_quietly_and_writes_nothing():
    os.mkfifo("slow.csv")
    arguments = [*COMMAND, "local", *PAIR[:2], "slow.csv", "--out", "out"]
    # A test runner in the background ignores SIGINT, and the command would inherit that.
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with (
        subprocess.Popen(arguments, stderr=subprocess.PIPE, process_group=0, **listening) as process,
        open("slow.csv", "w"),  # This returns once the second party has started to read.
    ):
        os.killpg(process.pid, signal.SIGINT)
        # Standard error ends only when every process that has it is gone.
        assert process.communicate(timeout=30)[1].strip() == b"distdiffgen: interrupted"
    assert process.returncode == cli.INTERRUPTED
    assert sorted(os.listdir()) == sorted([*demo.files(), "slow.csv"])


@pytest.mark.parametrize("terminal", [True, False])
def test_bars_show_for_long_work_on_a_terminal_only(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    clock = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    report = progress.bars("bank")
    for label, seconds in (("quick", 0.01), ("slow", 1)):
        for done in range(3):
            report(label, done, 2)
            clock[0] += seconds
    drawn = capsys.readouterr().err
    assert ("bank: slow  50%" in drawn) == bool(drawn) == terminal
    assert "quick" not in drawn
