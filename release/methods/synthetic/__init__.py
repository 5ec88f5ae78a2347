"""Synthetic rows: drawn from a model that is fitted to noisy tables of one, two and three columns.

`synthesis` is the algorithm, and `looks` is all that touches the data. The rest works on noisy counts.
"""
