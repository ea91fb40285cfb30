"""Families of distributions, such as Normal and Poisson. `families` lists them by name."""
