"""Derives a dual step by step, and marks a student's own."""
