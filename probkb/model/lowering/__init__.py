"""From a network with formulas to one of tables, which answers one question as the first would.

1. `helpers` gives each comparison of continuous variables or counts a variable of its own.
2. `lowering` goes through the variables that the question needs, parents first, and tabulates each.
3. `groups` does that for Normals that depend on one another, with the algebra of `gaussian`.

`skeleton` makes only the states, which is enough to check a model or to simulate it.
"""
