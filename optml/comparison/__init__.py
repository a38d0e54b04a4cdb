"""Solves problems with many solvers, and has the certificate judge each raw answer."""
