"""A classic model's KKT conditions in words. They are written from its standard form, so they say what is checked.

A statement's come from its derivation instead. That needs sympy, which would add a second to every command.
"""

import math
from collections.abc import Collection


def conditions_in_words(
    target: str | None, letters: Collection[str], cap: float, has_ridge: bool, n_sums: int
) -> tuple[str, str, str, str]:
    """`letters` are the model's parameters and free variables. The order is the certificate's."""
    has_slack, is_capped = cap < math.inf or has_ridge, cap < math.inf
    bound, level = "C" if "C" in letters else "1", "ρ" if "rho" in letters else "1"
    plus_slack, minus_slack = (" + ξ", " − ξ") if has_slack else ("", "")
    if target == "values":
        alphas, coefficient, total = "α, α*", "(α − α*)", "Σ(α + α*) ≤ Cνn"
        margin, surplus = f"|t − f(x)| ≤ ε{plus_slack}", f"ε{plus_slack} − |t − f|"
    else:
        alphas, coefficient, total = "α", "αy" if target else "α", "Σα = νn"
        margin = f"{'y·f(x)' if target else 'w·x'} ≥ {level}{minus_slack}"
        surplus = f"{'y·f' if target else 'w·x'} − {level}{plus_slack}"

    equations = [f"w = Σ{coefficient}x"]
    if n_sums and target:
        equations.append(f"Σ{coefficient} = 0")
    if "nu" in letters:
        equations.append(total)
    slackness = f"α({surplus}) = 0"
    if has_slack:
        slackness += f", ({bound} − α)ξ = 0" if is_capped else ", with α = 2Cξ"
    return (
        f"{margin}, ξ ≥ 0" if has_slack else margin,
        f"0 ≤ {alphas} ≤ {bound}" if is_capped else f"{alphas} ≥ 0",
        ", ".join(equations),
        slackness,
    )
