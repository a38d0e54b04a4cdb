"""Worked keys. Every number in them is computed from the exercise's points."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from optml.certificate import Witness
from optml.certificate.exact_form import fraction
from optml.core.display import Block, Formula, Section, Table
from optml.core.handwriting import combination, factor, indexed, raised, root_text, written
from optml.svm.exact_problem import ExactProblem
from optml.svm.exact_solution import ExactSolution
from optml.svm.expansion import polynomial_text
from optml.textbook.exercises.margin_equations import MarginEquations, on_margin
from optml.textbook.tracing.perceptron_trace import Trace

_REMARKS = {
    "never": "Lying on the margin does not make a support vector: $α = 0$ at {}.",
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
    if witness.point is None:
        point, line, image = "(p)", "f(x) = w·φ(x) + b", "In the feature space, "
        mixes = [combination((witness.weights[i], f"φ({indexed('x', i)})") for i in side) + " = p" for side in sides]
    else:
        point, line, image = written(witness.point), "f(x) = w·x + b", "In a sketch, "
        mixes = [
            f"{_mix(problem, [(witness.weights[i], i) for i in side])} = {point}" for side in sides if len(side) > 1
        ]
    values = [combination((witness.weights[i], f"f({indexed('x', i)})") for i in side) for side in sides]
    hulls: list[Block] = [
        f"{image}{_hull(sides[0])}, of class $+1$, meets {_hull(sides[1])}, of class $−1$. Weights that are "
        "positive and sum to 1 in each class give the common point:",
        *map(Formula.of, mixes),
    ]
    contradiction: list[Block] = [
        f"Suppose that ${line}$ had $yᵢ f(xᵢ) ≥ 1$ at every point. An affine map keeps weighted means, so",
        *map(Formula.of, [f"f{point} = {values[0]} ≥ 1", f"f{point} = {values[1]} ≤ −1"]),
        "These cannot both hold.",
    ]
    answer = (
        "No plane separates the classes, so the hard-margin primal is infeasible. Its dual is unbounded: with $α$ "
        "equal to $t$ times these weights, $w = 0$ and the dual objective is $2t$."
    )
    return [
        Section("A point in both hulls", hulls),
        Section("No plane exists", contradiction),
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


def kernel_text(problem: ExactProblem, x: str, z: str) -> str:
    product = f"{x}{z}" if len(problem.X[0]) == 1 else f"{x}·{z}"
    if problem.kernel == "linear":
        return product
    return raised(f"({combination([(problem.gamma, product), (problem.coef0, '')])})", problem.degree)


def _gram(problem: ExactProblem) -> Section:
    names = [indexed("x", i) for i in range(len(problem.y))]
    rows = [(name, *map(fraction, row)) for name, row in zip(names, problem.form.K, strict=True)]
    kernel = kernel_text(problem, "xᵢ", "xⱼ")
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
    words = f"Guess from a sketch that {_named(active)} lie{'s' * (len(active) == 1)} on the margin"
    if capped:
        words += f", and that it is violated by {_named(capped)}, where $α = C = {written(solution.problem.C)}$"
    words += ". Every other point has $α = 0$."
    equations = MarginEquations(solution.problem, active, capped)
    blocks = [words, *_solving(equations)]
    if left_open := [active[place] for place in equations.left_open()]:
        names = [indexed("α", i) for i in left_open]
        words = f"The equations are dependent and leave ${', '.join(names)}$ open."
        if len(left_open) == 1:
            low, high = map(written, solution.alpha_range(left_open[0]))
            words += f" Every multiplier is within its bounds as long as ${low} ≤ {names[0]} ≤ {high}$."
        blocks.append(f"{words} Go on with $α = {written(solution.alpha)}$.")
    return Section("The points on the margin", blocks)


def _solving(equations: MarginEquations) -> list[Block]:
    blocks: list[Block] = [
        "Write $f(xᵢ) = yᵢ$ for each point on the margin, and then $Σ αᵢyᵢ = 0$, with known terms on the right:",
        *map(Formula.of, equations.as_stated()),
    ]
    if reduced := equations.reduced():
        blocks.append(
            "Subtract the first equation from each other margin equation to remove $b$, and use the last equation to "
            f"remove ${equations.unknowns[0]}$:"
        )
        blocks += map(Formula.of, reduced)
    return [*blocks, "Solve, and substitute back:", Formula.of(",  ".join(equations.solved()))]


def _all_at_bounds(solution: ExactSolution) -> Section:
    words = (
        f"Guess from a sketch that {_named(solution.support)} violate it and "
        f"have $α = C = {written(solution.problem.C)}$, and that every other point has $α = 0$. They come from the two "
        "classes in equal numbers, so $Σ αᵢyᵢ = 0$."
    )
    return Section("The multipliers", [words])


def _classifier(solution: ExactSolution) -> Section:
    problem = solution.problem
    terms = [(solution.alpha[i] * problem.y[i], i) for i in solution.support]
    if solution.w is not None:
        return Section("The weights", [Formula.of(f"w = Σ αᵢyᵢxᵢ = {_mix(problem, terms)} = {written(solution.w)}")])
    kernels = [(beta, _kernel_at(problem, i)) for beta, i in terms]
    lines = [f"f(x) = {combination([*kernels, (solution.b, '')])}", f"f(x) = {polynomial_text(solution.polynomial)}"]
    return Section("The classifier", ["Put the multipliers into $f$, and expand:", *map(Formula.of, lines)])


def _kernel_at(problem: ExactProblem, i: int) -> str:
    """K(xᵢ, x) with the point written out."""
    point = problem.points[i]
    inner = {tuple(int(j == k) for j in range(len(point))): problem.gamma * value for k, value in enumerate(point)}
    return raised(f"({polynomial_text(inner | {(0,) * len(point): problem.coef0})})", problem.degree)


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
        Formula.of(primal),
        Formula.of(dual),
        "They are equal, which proves the guess optimal.",
    ]
    return Section("The check", blocks)


def _answer(solution: ExactSolution) -> Section:
    low, high = map(written, solution.b_interval)
    b = f"$b = {low}$" if low == high else f"any $b$ with ${low} ≤ b ≤ {high}$"
    if solution.w is None:
        model = f"$f(x) = {polynomial_text(solution.polynomial)}$" + (f", or that with {b}" if low != high else "")
    else:
        model = f"$w = {written(solution.w)}$ and {b}"
    margin = "With $w = 0$ it is constant, and has no boundary."
    if solution.squared_norm:
        margin = f"The margin is $1/‖w‖ = {root_text(1 / solution.squared_norm)}$."
    blocks: list[Block] = [f"The optimum is {model}. {margin}"]
    ends = [f"$α = {written(vertex)}$" for vertex in solution.alpha_vertices]
    if solution.alpha_unique:
        blocks.append(f"The multipliers {ends[0]} are unique. The support vectors are {_named(solution.support)}.")
    else:
        others = f"all from {' to '.join(ends)}" if len(ends) == 2 else f"{ends[0]} and others"
        blocks.append(
            f"The multipliers are not unique: {others} are optimal, and give this $f$. "
            f"The support vectors of the first are {_named(solution.support)}."
        )
    for status, remark in _REMARKS.items():
        if points := [i for i in on_margin(solution) if solution.support_status[i] == status]:
            blocks.append(remark.format(_named(points)))
    return Section("Answer", blocks)


def _mix(problem: ExactProblem, terms: Iterable[tuple[Fraction, int]]) -> str:
    return combination((weight, written(problem.points[i])) for weight, i in terms)


def _hull(points: Sequence[int]) -> str:
    return {1: "", 2: "the segment between ", 3: "the triangle of "}.get(len(points), "the convex hull of ") + _named(
        points
    )


def _named(points: Sequence[int]) -> str:
    *first, last = (str(i + 1) for i in points)
    return f"points {', '.join(first)} and {last}" if first else f"point {last}"
