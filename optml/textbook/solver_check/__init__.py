"""Tests a student's own SVM solver, and shrinks each failure to a few points."""
