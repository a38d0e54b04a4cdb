"""Data sets, from files and by name."""
