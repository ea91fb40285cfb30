"""Parameter learning: finding the numbers for a graph that is given.

This stage takes a table, and a model or arrows such as `A -> B <- C`. It gives a `Fit`, whose
network has the maximum-likelihood tables and densities, found by counting, or by EM where rows have
gaps. Start reading at `fitting.fitted`.
"""
