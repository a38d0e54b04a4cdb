"""Solvers for a linear classifier with the L1 penalty."""
