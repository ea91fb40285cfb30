"""What the front ends share: the table of operations, and a knowledge base that is being worked on.

Nothing is imported here, so that `probkb --help` can read the table without waiting for numpy.
"""
