"""The statements that have a name."""

_MARGIN = "margin: y_i (w.x_i + b) >= "
_TUBE = """above: t_i - w.x_i - b <= epsilon + xi_i, below: w.x_i + b - t_i <= epsilon + xi_i^*,
    xi_i >= 0, xi_i^* >= 0"""

STATEMENTS = {
    "hard": f"minimise 1/2 ||w||^2 over w, b subject to {_MARGIN} 1",
    "soft": f"minimise 1/2 ||w||^2 + C sum_i xi_i over w, b, xi_i subject to {_MARGIN} 1 - xi_i, xi_i >= 0",
    "squared-hinge": f"minimise 1/2 ||w||^2 + C sum_i xi_i^2 over w, b, xi_i subject to {_MARGIN} 1 - xi_i",
    "perceptron": f"minimise 0 over w, b subject to {_MARGIN} 1",
    "nu-svc": f"minimise 1/2 ||w||^2 - nu n rho + sum_i xi_i over w, b, rho, xi_i subject to {_MARGIN} rho - xi_i, "
    "xi_i >= 0",
    "svr": f"minimise 1/2 ||w||^2 + C sum_i (xi_i + xi_i^*) over w, b, xi_i, xi_i^* subject to {_TUBE}",
    "nu-svr": "minimise 1/2 ||w||^2 + C nu n epsilon + C sum_i (xi_i + xi_i^*) over w, b, epsilon, xi_i, xi_i^* "
    f"subject to {_TUBE}",
    "one-class": "minimise 1/2 ||w||^2 - nu n rho + sum_i xi_i over w, rho, xi_i subject to w.x_i >= rho - xi_i, "
    "xi_i >= 0",
}
