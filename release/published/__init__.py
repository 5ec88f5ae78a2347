"""A finished release: its files, its report, and what an analyst does with it. `Release` is the way in.

`folder` writes and reads the files, with `manifest`, `counts` and `report`. `cells` gives the table's cells
their labels, `crosstab` and `margins` add them up, `new_rows` takes an analyst's rows through the cut, and
`evaluate` scores a model. `synthetic` has what a release of rows does otherwise.
"""
