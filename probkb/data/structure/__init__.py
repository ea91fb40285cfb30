"""Structure learning: finding the arrows as well as the numbers.

This stage takes a raw table. It searches for the graph with the best score, and gives the `Fit` of
that graph. Start reading at `learning.learned`. The other files are the search, which works on
coded rows, and in which a set of variables is an int with a bit for each.
"""
