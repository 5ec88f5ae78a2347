"""The rule that keeps ε from being spent twice, on every pair of reports."""

import itertools

from release.errors import UserError
from release.session.replay import Report, Verdict, decide

RUNS = ("a" * 16, "b" * 16)
STATES = [(None, None), *itertools.product(RUNS, ("prepared", "started", "finished", "closed"))]
REPORTS = [
    Report(
        run=run,
        stage=stage,
        epsilon=1.0,
        changed=changed,
        diverged=diverged,
        has_release=has_release,
        abandon=abandon,
    )
    for run, stage in STATES
    for changed, diverged in (((), False), (("data",), False), ((), True))
    for has_release in (False, True)
    for abandon in ((), RUNS[:1], RUNS)
]


def verdict(*reports):
    try:
        return decide(("bank", "lender"), reports)
    except UserError as error:
        assert "Starting afresh spends" in str(error)


def test_new_seeds_need_both_parties_word_and_old_seeds_need_unchanged_inputs():
    seen = set()
    for pair in itertools.product(REPORTS, repeat=2):
        first, second = pair
        seen.add(found := verdict(first, second))
        assert found == verdict(second, first)
        used = {report.run for report in pair if report.stage in ("started", "finished", "closed")}
        has_seeds = all(report.stage in ("prepared", "started") for report in pair)
        can_replay = (
            has_seeds and first.run == second.run and not any(each.changed or each.diverged for each in pair)
        )
        if found is Verdict.START:
            assert used <= set(first.abandon) & set(second.abandon)
            assert not (used and can_replay)
        elif found is Verdict.REPLAY:
            assert can_replay
        elif found is None:
            assert used
            assert not can_replay
    assert seen == {*Verdict, None}
