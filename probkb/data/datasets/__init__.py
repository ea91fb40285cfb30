"""Datasets: running the earlier stages over a whole table, here or on a Dask cluster.

This stage takes the user's table and options. It gives a `Dataset`, which surveys, codes and counts
all the rows, wherever they lie. From a dataset, `prepared` makes the variables that its columns
describe, and `features` says which columns are worth a variable. `runs` splits a table that has a
row for each step in time into its separate sequences.
"""
