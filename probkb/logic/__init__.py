"""The language, from text to a tree in which every name has been looked up.

- `tokens`, `parser` and `precedence` read text into the nodes of `tree`. `statements` reads the
  lines of a `.kb` file with the same parser. `convert` and `symbolic` make the same nodes from
  Python's values and from sympy's.
- `resolver` writes out indices, clauses and calls, and settles what only declared names can.
- `arithmetic` works a tree out in any kind of number. `formula` is a sentence bound to a model.
"""
