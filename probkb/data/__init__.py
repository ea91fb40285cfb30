"""Tables of cases: scoring them with a model, and learning a model from them.

Each sub-package is a stage, which imports only from the stages on earlier lines:

- `coding` turns the cells that `probkb.formats.tabular` reads into states and readings.
- `counting` sums up coded rows, and `surveying` chooses states for raw columns.
- `datasets` runs those over a whole table, in this process or on Dask.
- `scoring` puts a model to each row, and `parameters` fits the numbers of a given graph.
- `structure` finds the graph too.
"""

from probkb.errors import extra

extra("pyarrow", "tables")
