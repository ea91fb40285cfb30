"""Probabilities as numbers: floats, logarithms, fractions and polynomials, and the checks on a row."""
