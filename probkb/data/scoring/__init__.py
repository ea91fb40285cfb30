"""Scoring rows: putting a model that already has its numbers to each row of a table.

This stage takes a query and a table. It gives a probability for each row (`score`), a variable's
distribution in each row (`predict`), or measures of how good those predictions are (`evaluate`).
`scored_file` streams a file's rows with such columns added.
"""
