"""Probabilities as numbers: floats, logarithms and exact ones, and the checks on a row."""
