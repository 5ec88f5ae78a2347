import pickle
import time

import mpc


def test_time_outside_a_phase_counts():
    def job(party, _):
        time.sleep(0.05)
        before = party.meter.total
        with party.phase("outer"):
            time.sleep(0.05)
            with party.phase("inner"):
                time.sleep(0.05)
                return before, party.meter.total, party.meter

    before, during, meter = mpc.run_plain(job, 0, 0)[0]
    assert before.seconds >= 0.05 and before.cpu_seconds > 0 and during.seconds >= 0.15
    assert all(meter.phases[name].seconds >= 0.05 for name in ("other", "outer", "inner"))
    assert meter.total == meter.total, "the clock stops with the run"


def test_a_copy_for_another_process_stands_still():
    meter = mpc.Meter()
    time.sleep(0.01)
    copy = pickle.loads(pickle.dumps(meter))
    assert 0.01 <= copy.total.seconds == copy.total.seconds < meter.total.seconds
