"""Cross-validation of optml's own estimators, each fit started from a solved neighbour and taken only as far as its
score needs. Nothing here is certified: the winner is scored again by whole fits."""
