"""Families of densities, and the cutting of a continuous variable into a discrete one."""
