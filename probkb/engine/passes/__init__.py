"""The fourth stage: the algorithms that get each kind of result from runs over a factor graph.

Each takes a factor graph, and plans and runs it as often as it needs. It gives weights, derivatives
or states of the variables.

- `marginals`, `joint` and `gradients` give tables of weights, and `batch` does so for many cases.
- `backtracking` reads states out of a finished run, and `ranking` finds the k best of them.
- `forward` and `minibuckets` draw samples without an exact run.
- `filtering` and `exchangeable` are shortcuts for long lists of facts, and for long counts.
"""
