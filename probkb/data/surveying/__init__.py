"""Surveying columns: choosing the states of variables that no model describes.

This stage takes the cells of a table. It gives a `Survey` of the texts in each column, and from
that the column's states, or the bins for a measurement. It also finds the rows that are no cases,
such as totals and units.
"""
