"""What sources have reported, and its translation into ordinary variables and facts.

`report` is one line, and `store` holds them all. `mentions` finds the reported variables that some
trees need. `declaring` makes those variables and their facts, and `needs` does so for a whole
model, whose sets may grow. `spelling` finds the names that are close to a new one.
"""
