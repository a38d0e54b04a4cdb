"""Worked keys. Every number in them is computed from the exercise's points."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from optml.certificate import Witness
from optml.certificate.exact_form import fraction
from optml.core.display import Block, Formula, Section, Table
from optml.core.formulas import combination, factor, indexed, written
from optml.svm.exact import ExactSolution
from optml.svm.exact_problem import ExactProblem
from optml.textbook.derivations.margin_equations import MarginEquations, on_margin
from optml.textbook.tracing.steps_table import Trace

_REMARKS = {
    "never": "Lying on the margin does not make a support vector: {} is there with $α = 0$.",
    "sometimes": "Whether $α > 0$ for {} depends on that choice.",
}


def svm_key(solution: ExactSolution, force_first: bool) -> list[Section]:
    """Guess the active set, solve its equations, and prove the guess. `force_first` starts from a wrong guess."""
    sections = [_gram(solution.problem), *([_forced(solution.problem)] if force_first else [])]
    if solution.b_interval[0] < solution.b_interval[1]:
        sections += [_all_at_bounds(solution), _classifier(solution), _interval(solution)]
    else:
        sections += [_guess(solution), _classifier(solution)]
    return [*sections, _proof(solution), _answer(solution)]


def witness_key(problem: ExactProblem, witness: Witness) -> list[Section]:
    """A point in both convex hulls, and the contradiction that follows from it."""
    sides = [[i for i, weight in enumerate(witness.weights) if weight and problem.y[i] == sign] for sign in (1, -1)]
    point = written(witness.point)
    mixes = [_mix(problem, [(witness.weights[i], i) for i in side]) for side in sides if len(side) > 1]
    values = [combination((witness.weights[i], f"f({indexed('x', i)})") for i in side) for side in sides]
    hulls: list[Block] = [
        f"In a sketch, {_hull(sides[0])}, of class $+1$, meets {_hull(sides[1])}, of class $−1$. Weights that are "
        "positive and sum to 1 in each class give the common point:",
        *map(Formula.of, [f"{mix} = {point}" for mix in mixes]),
    ]
    contradiction: list[Block] = [
        "Suppose that $f(x) = w·x + b$ had $yᵢ f(xᵢ) ≥ 1$ at every point. An affine $f$ keeps weighted means, so",
        *map(Formula.of, [f"f{point} = {values[0]} ≥ 1", f"f{point} = {values[1]} ≤ −1"]),
        "These cannot both hold.",
    ]
    answer = (
        "No line separates the classes, so the hard-margin primal is infeasible. Its dual is unbounded: with $α$ equal "
        "to $t$ times these weights, $w = 0$ and the dual objective is $2t$."
    )
    return [
        Section("A point in both hulls", hulls),
        Section("No line exists", contradiction),
        Section("Answer", [answer]),
    ]


def perceptron_key(run: Trace, widest: ExactSolution) -> list[Section]:
    """The updates one by one, the last pass, and the widest margin beside the one that was reached."""
    updates: list[Block] = []
    for number, (before, after) in enumerate(pairwise([run.start, *run.steps]), 1):
        i = after.index or 0
        x, sign = written(run.X[i]), "+" if run.y[i] > 0 else "−"
        value = f"{written(before.w)}·{x} + {factor(before.b)} = {written(before.margins[i] * int(run.y[i]))}"
        w = f"w = {written(before.w)} {sign} {x} = {written(after.w)}"
        updates.append(f"Update {number}. The next mistake is point {i + 1}, with $y = {sign}1$ and $f = {value}$.")
        updates.append(Formula.of(f"{w},  b = {written(before.b)} {sign} 1 = {written(after.b)}"))
    margins = run.steps[-1].margins
    last_pass = Table("", ("point", "y", "y·f"), [(i + 1, run.y[i], margin) for i, margin in enumerate(margins)])
    reached = float(min(margins)) / float(np.linalg.norm(np.array(run.w, dtype=float)))
    answer = (
        f"After {run.updates} updates, $w = {written(run.w)}$ and $b = {written(run.b)}$. The updates on each point "
        f"number $α = {written(run.alpha)}$. The nearest point is about {reached:.3f} from this line. The widest "
        f"margin is about {widest.margin:.3f}, at $w = {written(widest.w)}$ and $b = {written(widest.b)}$."
    )
    stop: list[Block] = ["Every point now has $y f(x) > 0$, so the perceptron stops.", last_pass]
    return [Section("The updates", updates), Section("The last pass", stop), Section("Answer", [answer])]


def _gram(problem: ExactProblem) -> Section:
    names = [indexed("x", i) for i in range(len(problem.y))]
    rows = [(name, *map(fraction, row)) for name, row in zip(names, problem.form.K, strict=True)]
    kernel = "xᵢ·xⱼ" if problem.kernel == "linear" else "(xᵢxⱼ + 1)²"
    bounds = "αᵢ ≥ 0" if problem.C is None else f"0 ≤ αᵢ ≤ {written(problem.C)}"
    words = (
        f"The dual maximises $Σ αᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ)$ subject to ${bounds}$ and $Σ αᵢyᵢ = 0$. Its solution "
        f"gives $f(x) = Σ αⱼyⱼK(xⱼ, x) + b$. Here $K(xᵢ, xⱼ) = {kernel}$:"
    )
    return Section("The dual", [words, Table("", ("K", *names), rows)])


def _forced(problem: ExactProblem) -> Section:
    equations = MarginEquations(problem, range(len(problem.y)))
    negative = [i for i, value in enumerate((equations.unique_solution() or [])[:-1]) if value < 0]
    verdict = f"The multiplier of {_named(negative)} is negative, which the dual forbids. Set it to 0 and solve again."
    return Section("A guess that fails", ["Suppose that every point is on the margin.", *_solving(equations), verdict])


def _guess(solution: ExactSolution) -> Section:
    active, capped = on_margin(solution), [i for i, slack in enumerate(solution.slack) if slack]
    words = f"Guess from a sketch that {_named(active)} lie on the margin"
    if capped:
        words += f", and that it is violated by {_named(capped)}, where $α = C = {written(solution.problem.C)}$"
    words += ". Every other point has $α = 0$."
    blocks = [words, *_solving(MarginEquations(solution.problem, active, capped))]
    if not solution.alpha_unique:
        low, high = map(written, solution.alpha_range(active[-1]))
        blocks.append(
            f"The equations are dependent and leave ${indexed('α', active[-1])}$ open. No multiplier is negative as "
            f"long as ${low} ≤ {indexed('α', active[-1])} ≤ {high}$. Go on with $α = {written(solution.alpha)}$."
        )
    return Section("The points on the margin", blocks)


def _solving(equations: MarginEquations) -> list[Block]:
    return [
        "Write $f(xᵢ) = yᵢ$ for each point on the margin, and then $Σ αᵢyᵢ = 0$, with known terms on the right:",
        *map(Formula.of, equations.as_stated()),
        "Subtract the first equation from each other margin equation to remove $b$, and use the last equation to "
        f"remove ${equations.unknowns[0]}$:",
        *map(Formula.of, equations.reduced()),
        "Solve, and substitute back:",
        *map(Formula.of, [",  ".join(equations.solved())]),
    ]


def _all_at_bounds(solution: ExactSolution) -> Section:
    words = (
        f"Slack is cheap, so the margin is wide. Guess from a sketch that {_named(solution.support)} violate it and "
        f"have $α = C = {written(solution.problem.C)}$, and that every other point has $α = 0$. They come from the two "
        "classes in equal numbers, so $Σ αᵢyᵢ = 0$."
    )
    return Section("The multipliers", [words])


def _classifier(solution: ExactSolution) -> Section:
    problem = solution.problem
    terms = [(solution.alpha[i] * problem.y[i], i) for i in solution.support]
    if solution.w is not None:
        return Section("The weights", [Formula.of(f"w = Σ αᵢyᵢxᵢ = {_mix(problem, terms)} = {written(solution.w)}")])
    squares = [(beta, f"({combination([(problem.X[i][0], 'x'), (1, '')])})²") for beta, i in terms]
    lines = [f"f(x) = {combination([*squares, (solution.b, '')])}", f"f(x) = {_quadratic(solution)}"]
    return Section("The classifier", ["Put the multipliers into $f$, and expand:", *map(Formula.of, lines)])


def _quadratic(solution: ExactSolution) -> str:
    """Σ β (xᵢx + 1)² + b by powers of x. Since Σ β = 0, the constant is b."""
    terms = [(solution.alpha[i] * solution.problem.y[i], solution.problem.X[i][0]) for i in solution.support]
    square, linear = sum(beta * x * x for beta, x in terms), sum(2 * beta * x for beta, x in terms)
    return combination([(square, "x²"), (linear, "x"), (solution.b, "")])


def _interval(solution: ExactSolution) -> Section:
    rows = []
    for i, (sign, alpha) in enumerate(zip(solution.problem.y, solution.alpha, strict=True)):
        product = solution.decision[i] - solution.b
        bound = f"b {'≥' if (sign > 0) == (alpha == 0) else '≤'} {written(sign - product)}"
        rows.append((i + 1, sign, alpha, product, "y·f ≤ 1" if alpha else "y·f ≥ 1", bound))
    low, high = map(written, solution.b_interval)
    blocks: list[Block] = [
        "No multiplier lies strictly between $0$ and $C$, so no equation fixes $b$. Each point only bounds it:",
        Table("", ("point", "y", "α", "w·x", "needs", "so"), rows),
        f"Together, ${low} ≤ b ≤ {high}$. Go on with the midpoint, $b = {written(solution.b)}$.",
    ]
    return Section("The intercept", blocks)


def _proof(solution: ExactSolution) -> Section:
    C, half_norm, total = solution.problem.C, solution.squared_norm / 2, sum(solution.alpha)
    rows = []
    for i, (sign, f) in enumerate(zip(solution.problem.y, solution.decision, strict=True)):
        place = "on the margin" if sign * f == 1 else "beyond it, so α = 0" if sign * f > 1 else "violates it, so α = C"
        rows.append((i + 1, solution.alpha[i], sign * f, *([solution.slack[i]] if C else []), place))
    primal = f"½‖w‖² = {written(half_norm)}"
    if C:
        slack = sum(solution.slack)
        primal = (
            f"½‖w‖² + C Σ ξᵢ = {written(half_norm)} + {written(C)}·{written(slack)} = {written(half_norm + C * slack)}"
        )
    dual = f"Σ αᵢ − ½‖w‖² = {written(total)} − {written(half_norm)} = {written(total - half_norm)}"
    blocks: list[Block] = [
        "Every multiplier is within its bounds, and agrees with where its point lies against the margin:",
        Table("", ("point", "α", "y·f", *(["ξ"] if C else []), "position"), rows),
        f"With $‖w‖² = ΣΣ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ) = {written(solution.squared_norm)}$, the primal and dual objectives are",
        *map(Formula.of, [primal, dual]),
        "They are equal, which proves the guess optimal.",
    ]
    return Section("The check", blocks)


def _answer(solution: ExactSolution) -> Section:
    low, high = map(written, solution.b_interval)
    b = f"$b = {low}$" if low == high else f"any $b$ with ${low} ≤ b ≤ {high}$"
    model = f"$f(x) = {_quadratic(solution)}$" if solution.w is None else f"$w = {written(solution.w)}$ and {b}"
    blocks: list[Block] = [f"The optimum is {model}. The margin is $1/‖w‖ ≈ {solution.margin:.3f}$."]
    ends = [f"$α = {written(vertex)}$" for vertex in solution.alpha_vertices]
    if solution.alpha_unique:
        blocks.append(f"The multipliers {ends[0]} are unique. The support vectors are {_named(solution.support)}.")
    else:
        blocks.append(f"The multipliers are not unique: all from {' to '.join(ends)} are optimal, and give this $w$.")
    by_status = {
        status: [i for i in on_margin(solution) if solution.support_status[i] == status] for status in _REMARKS
    }
    blocks += [_REMARKS[status].format(_named(points)) for status, points in by_status.items() if points]
    return Section("Answer", blocks)


def _mix(problem: ExactProblem, terms: Iterable[tuple[Fraction, int]]) -> str:
    return combination((weight, written(problem.X[i])) for weight, i in terms)


def _hull(points: Sequence[int]) -> str:
    return ("", "the segment between ", "the triangle of ")[len(points) - 1] + _named(points)


def _named(points: Sequence[int]) -> str:
    *first, last = (str(i + 1) for i in points)
    return f"points {', '.join(first)} and {last}" if first else f"point {last}"
