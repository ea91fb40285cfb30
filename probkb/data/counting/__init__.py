"""Counting cases: from coded rows to sufficient statistics.

This stage takes a network and some `Cases`. It gives the count of each entry of each table, and the
moments of each density. For rows with gaps it gives expected counts instead, which is the E step of
EM. The statistics of different rows add up, so parts can be counted separately.
"""
