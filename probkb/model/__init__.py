"""A Bayesian network and its facts, and the translations from one network into another.

Its parts, from the bottom up, are `variables`, `numeric`, `formulas`, `cpds`, `network`,
`continuous` and `building`. At the top, `worlds` defines every answer.
"""
