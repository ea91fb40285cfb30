"""One question asked with many other numbers: as a function, a sweep, or a random sample.

`inputs` says what varies, `compiled` turns the question into circuits, and `function` runs batches
through those. `sweeps`, `uncertainty` and `autograd` are its callers.
"""
