from hypothesis import given
from hypothesis import strategies as st

from mpc.terminal import printable


def test_controls_are_spelled_out_and_the_rest_stays():
    assert printable("Zoë's \\ \x1b[2J\n\x9b\u202e") == r"Zoë's \ \x1b[2J\n\x9b\u202e"


@given(st.text())
def test_nothing_is_left_to_obey(text):
    assert printable(text).isprintable()
