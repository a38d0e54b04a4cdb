"""Any cvxpy problem: certify it, solve it, solve it exactly, and write its dual."""
