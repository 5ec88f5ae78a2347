"""A packed table is a `Share` in full."""

from mpc import Share
from protocols import cross_tabulate


def test_the_pieces_of_a_table_add_up_to_its_counts(pair):
    def job(party, codes):
        table = cross_tabulate(party, codes, shape=(2, 2))
        assert isinstance(table, Share)
        assert abs(table.piece).max() <= table.piece_bound
        return table.made_by("a test").piece

    assert sum(pair(job, [0, 0, 1, 1], [1, 1, 0, 1])).tolist() == [[0, 2], [1, 1]]
