import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from mpc import Disagreement, run_pair, run_plain
from protocols import greater, reveal

SCRIPT = """
import sys
from mpc import run_pair
from protocols import reveal, scalar_product
{}
bits = 1
print(run_pair(lambda party, v: reveal(party, scalar_product(party, v, bits=bits)), [1, 0, 1], [1, 1, 1]))
"""
AS_ELSEWHERE = """
import loky, mpc.run.pair
mpc.run.pair._process_context = lambda: (loky.backend.get_context("loky"), loky.wrap_non_picklable_objects)
"""


@pytest.mark.parametrize("setup", ["", AS_ELSEWHERE], ids=["native", "without fork"])
def test_a_lambda_in_a_script_with_no_guard(tmp_path, setup):
    (tmp_path / "script.py").write_text(SCRIPT.format(setup))
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("(2, 2)\n", "")


def test_each_side_has_its_own_process_key_and_seed(pair):
    first, second = pair(lambda party, _: (os.getpid(), party.key.public.n, party.seed), None, None)
    assert all(a != b for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("options", [{"key_bits": 1024}, {"key_bits": 2049}, {"keys": "short"}])
def test_weak_or_unknown_keys_are_refused(options):
    with pytest.raises(ValueError, match="key"):
        run_pair(lambda party, _: None, 0, 0, **options)


@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_ends_both_and_is_raised(pair, failing):
    def job(party, value):
        if party.index == failing:
            raise KeyError("mine")
        return reveal(party, greater(party, value, bits=4))

    with pytest.raises(KeyError, match="mine"):
        pair(job, 1, 2)
    assert not multiprocessing.active_children()


def test_a_failure_ends_a_side_that_is_busy(pair):
    with pytest.raises(ZeroDivisionError):
        pair(lambda party, value: time.sleep(1000 / value), 0, 1)


def test_a_killed_side_is_reported(pair):
    with pytest.raises(ChildProcessError, match="second"):
        pair(lambda party, _: party.index and os._exit(9), 0, 0)


def test_a_side_that_ends_early_is_a_disagreement(pair):
    with pytest.raises(Disagreement, match="end of the job"):
        pair(lambda party, value: value and greater(party, value, bits=4), 0, 1)


def test_a_disagreement_names_the_setting_and_both_values():
    with pytest.raises(Disagreement, match=r"partner uses size 4 and you use 3"):
        run_plain(lambda party, size: party.agree("step", size=size), 3, 4)


def test_costs_go_to_the_innermost_phase(pair):
    def job(party, value):
        with party.phase("outer"):
            with party.phase("compare"):
                bit = greater(party, value, bits=8)
            reveal(party, bit)
        return party.meter

    first, second = pair(job, 1, 2)
    assert first.phases["compare"].encryptions == 15
    assert first.phases["outer"].encryptions == 0 < first.phases["outer"].bytes_sent
    assert first.total.bytes_sent == second.total.bytes_received
