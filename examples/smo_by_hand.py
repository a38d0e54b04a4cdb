"""SMO in fractions: each step moves two multipliers, and the line turns towards the widest margin."""

import optml
from optml.plots import plot_trace, save

run = optml.trace([[3, 3], [4, 3], [1, 1], [2, 1]], [1, 1, -1, 1], form="smo", C=2, pairs="platt")
print(run)
save(plot_trace(run), "smo_by_hand.png")
