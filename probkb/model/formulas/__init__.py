"""From resolved sentences and terms to formulas over a graph's numbered variables and states."""
