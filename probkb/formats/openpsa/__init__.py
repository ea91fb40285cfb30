"""Fault trees in the Open-PSA Model Exchange Format.

`declarations` finds what the files define, `expressions` works their numbers out, `common_cause`
shares a group's probability among its subsets, and `reader` makes the network.
"""
