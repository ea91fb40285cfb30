"""The last stage: finding worlds, either the most probable ones or some at random.

Each function takes an `Inference`. `mpe.heaviest` gives the most probable assignments, with the
help of the bounds in `envelope`. `sampling.exact_draws` gives samples from the posterior, and
`importance.importance_sample` gives the sums from which a probability is estimated.
"""
