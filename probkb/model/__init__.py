"""A Bayesian network and its facts, and the translations from one network into another.

Its parts, from the bottom up, are `variables`, `numeric`, `formulas`, `distributions`, `cpds`,
`network`, `continuous`, `lowering` and `building`. At the top, `worlds` defines every answer.
"""
