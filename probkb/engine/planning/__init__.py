"""The second stage: choosing the order in which a factor graph's tables are multiplied.

It takes a `FactorGraph`, a `Goal` and the limits. It gives a `Plan`, which is a list of steps whose
time and memory are known before any is run, or else it raises `TooLarge`.

`plan` makes the steps. `simplify` first shrinks a costly graph, by using the zeros in its tables.
"""
