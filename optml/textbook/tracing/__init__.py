"""Algorithms step by step in exact arithmetic, as they are worked by hand."""
