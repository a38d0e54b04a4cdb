"""Grades an answer against every optimum of its problem, and names the mistake."""
