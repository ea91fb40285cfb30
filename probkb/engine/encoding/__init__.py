"""The first stage: a question becomes a factor graph.

It takes a network, evidence and bound formulas. It gives a `FactorGraph`, which is a list of small
tables whose product is the weight of each world. Nothing is multiplied yet.

`factor_graph` is the data structure. `network_factors` turns CPDs into factors, and `evidence`
turns facts into factors. `encode` does so for formulas, and `counters` for very wide connectives.
"""
