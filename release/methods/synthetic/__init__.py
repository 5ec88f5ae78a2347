"""Synthetic rows: a model is fitted to noisy tables of one, two and three columns, and rows are drawn from it.

`synthesis` is the algorithm, and `looks` is all that touches the data. The rest works on noisy counts.
"""
