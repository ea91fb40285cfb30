"""Coding rows: from the cells of a table to what the engine can observe.

This stage takes columns of cells, and the variables that they stand for. It gives `Cases`, which
have a state's number for each discrete cell and a float for each continuous one. `readings` tells
the engine of those floats.
"""
