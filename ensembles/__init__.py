"""Parallel randomized ensembles with explicit randomness."""

__version__ = "0.1.0"
