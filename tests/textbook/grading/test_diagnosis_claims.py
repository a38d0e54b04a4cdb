"""Every sentence of a diagnosis is true. Each is matched to a test that recomputes its claim; an unknown one fails."""

import re
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
import sympy
from student_answers import MISTAKES, cases

import optml
from optml import NotSeparableError, SVMProblem

N = r"(-?\d[\d./]*(?:e[-+]?\d+)?)"
POINTS = r"points? ((?:\d+(?:, | and | or )?)+(?: more)?)"
WITH_B = rf"(?:With b = {N}, )?"
CLAIMS = {}


def claim(pattern):
    return lambda test: CLAIMS.setdefault(pattern + r"\.", test)


def numbers(text):
    return [Fraction(number) for number in re.findall(N, text)]


def indices(text):
    return [int(number) - 1 for number in re.findall(r"\d+", re.sub(r"\d+ more", "", text))]


def same(shown, value, loosely=False):
    """To the 8 digits that are shown; or loosely, if the value comes from a b that was itself shown so."""
    return Fraction(shown) == pytest.approx(Fraction(value), rel=2e-7, abs=1e-5 if loosely else 1e-12)


def all_same(shown, values):
    return all(same(*pair) for pair in zip(numbers(shown), values, strict=True))


class Facts:
    """An answer to a case, with what follows from it by the textbook's formulas."""

    def __init__(self, case, answer):
        self.case, self.answer, self.best = case, answer, case.best
        self.w, self.b, self.alpha = (answer.get(name) for name in ("w", "b", "alpha"))
        self.y, self.costs = case.y, [case.C * weight if case.C else np.inf for weight in case.weights]
        self.optimal_values = case.K @ (case.alpha * case.y)
        self.dual_values = None if self.alpha is None else case.K @ (self.alpha * case.y)
        self.values = case.X @ self.w if self.w is not None else self.optimal_values
        self.norm = self.w @ self.w if self.w is not None else case.best.squared_norm
        if self.w is None and self.alpha is not None:
            self.values, self.norm = self.dual_values, (self.alpha * case.y) @ self.dual_values
        self.vertices = np.array(case.best.alpha_vertices)
        self.support = [] if self.alpha is None else list(np.flatnonzero(self.alpha))
        self.last_point = None

    def margins(self, b=None):
        assert (b is None) == (self.b is not None)
        return self.y * (self.values + (self.b if b is None else Fraction(b)))

    def objective(self, b=None):
        slack = np.maximum(1 - self.margins(b), 0) ** (1 + (self.case.loss == "squared_hinge"))
        return self.norm / 2 + (slack @ self.costs if self.case.C else 0)

    def is_right(self, name, value=None):
        value = self.answer[name] if value is None else value
        if name == "alpha":
            return self.case.is_optimal(None, self.case.b, value)
        if name == "b":
            return self.best.b_interval[0] <= value <= self.best.b_interval[1]
        return all(value == self.case.w)

    def solves(self, problem=None, answer=None, **changes):
        best, answer = (problem or self.case.changed(**changes)).solve_exact(), answer or self.answer
        alpha = answer.get("alpha")
        return (
            ("w" not in answer or list(answer["w"]) == best.w)
            and ("b" not in answer or best.b_interval[0] <= answer["b"] <= best.b_interval[1])
            and (alpha is None or best.alpha_within(alpha, alpha) is not None)
        )

    def is_free(self, i):
        return self.vertices[:, i].max() > 0 and (self.vertices[:, i].min() < self.costs[i] or self.squared)

    @property
    def squared(self):
        return self.case.loss == "squared_hinge"

    def offer(self, i, values):
        slack = self.alpha[i] / (2 * self.costs[i]) if self.squared else 0
        return self.y[i] * (1 - slack) - values[i]

    def breaks(self, i, margin, too_close):
        alpha = 0 if self.alpha is None else self.alpha[i]
        if self.squared:
            return alpha != 2 * self.costs[i] * max(1 - margin, 0)
        return (margin < 1 and alpha < self.costs[i]) if too_close else (margin > 1 and alpha > 0)


def parts(text):
    return [{"α": "alpha"}.get(name, name) for name in re.split(", | and ", text)]


@claim(r"(?:(.+?) (?:is|are) right; )?([wbα, and]+) (?:is|are) wrong")
def right_and_wrong(facts, right, wrong):
    return all(map(facts.is_right, parts(right) if right else [])) and not any(map(facts.is_right, parts(wrong)))


@claim(r"Right: (.+) (?:is|are) optimal(, and every KKT condition holds exactly)?")
def optimal(facts, names, holds):
    return all(map(facts.is_right, parts(names))) and (
        not holds or facts.case.is_optimal(facts.w, facts.b, facts.alpha)
    )


@claim(r"Every b in \[(.+)\] is optimal")
def interval(facts, ends):
    return all_same(ends, facts.best.b_interval)


@claim(r"α is not unique(?:: the optimal α are the convex combinations of (.+))?")
def corners(facts, listed):
    return len(facts.vertices) > 1 and (not listed or all_same(listed, facts.vertices.ravel()))


@claim(r"The optimum has (.+?)(, among other optimal α)?")
def optimum(facts, text, among):
    found = dict(re.findall(rf"(w|b|α|any b) (?:=|in) (\(.*?\)|\[.*?\]|{N[1:-1]})", text))
    alpha = np.array(numbers(found["α"])) if "α" in found else None
    return (
        found
        and ("w" not in found or all_same(found["w"], facts.case.w))
        and ("b" not in found or (same(found["b"], facts.case.b) and len(set(facts.best.b_interval)) == 1))
        and ("any b" not in found or all_same(found["any b"], facts.best.b_interval))
        and (alpha is None or (facts.is_right("alpha", alpha) and bool(among) == (len(facts.vertices) > 1)))
    )


@claim(r"A support vector was missed: add " + POINTS + " to the support set and solve again")
def missed(facts, listed):
    used = facts.vertices[:, indices(listed)] > 0
    return (used.any(axis=0).all() if " or " in listed else used.all()) and not set(indices(listed)) & set(
        facts.support
    )


@claim(rf"This solves the problem for {POINTS} alone")
def alone(facts, listed):
    return facts.solves(sample_weight=[w * (i in indices(listed)) for i, w in enumerate(facts.case.weights)])


@claim(r"Set α(\d+) = 0 and solve again")
def set_to_zero(facts, number):
    return not facts.vertices[:, int(number) - 1].any()


@claim(r"(?:All \d+ points|Points? .+) (?:was|were) forced onto the margin")
def forced(facts):
    return len({facts.offer(i, facts.dual_values) for i in facts.support}) == 1


@claim(r"(α\d.+) (?:is|are) negative, but α ≥ 0 is required")
def negative(facts, entries):
    found = re.findall(rf"α(\d+) = {N}", entries)
    return all(same(value, facts.alpha[int(i) - 1]) and Fraction(value) < 0 for i, value in found)


@claim(r"(α\d.+) exceeds? C(?: × weight)? = (.+)")
def above(facts, entries, caps):
    found = [(int(i) - 1, value) for i, value in re.findall(rf"α(\d+) = {N}", entries)]
    return all(
        same(v, facts.alpha[i]) and facts.alpha[i] > facts.costs[i] and facts.costs[i] in numbers(caps)
        for i, v in found
    )


@claim(rf"Clipping to C(?: × weight)? is no repair: it gives Σαy = {N}")
def clipping(facts, total):
    return same(total, np.minimum(facts.alpha, facts.costs) @ facts.y) and Fraction(total)


@claim(rf"(α reproduces w, but )?Σαy = {N}, not 0: (?:that|it) breaks the condition from the derivative in b")
def unbalanced(facts, reproduces, total):
    gives_w = not reproduces or all((facts.alpha * facts.y) @ facts.case.X == facts.case.w)
    return same(total, facts.alpha @ facts.y) and Fraction(total) and gives_w


@claim(rf"α is feasible but not optimal: its dual value is {N} against {N}")
def dual_value(facts, own, best):
    alpha = facts.alpha
    value = sum(alpha) - (alpha * facts.y) @ facts.dual_values / 2 - facts.squared * sum(alpha**2 / facts.costs) / 4
    feasible = alpha @ facts.y == 0 and min(alpha) >= 0 and (facts.squared or all(alpha <= facts.costs))
    return feasible and same(own, value) and same(best, facts.best.objective) and Fraction(own) < Fraction(best)


@claim(rf"Its free support vectors, {POINTS}, give b = (.+), where they should agree")
def offers(facts, listed, shown):
    free = [i for i in facts.support if facts.squared or facts.alpha[i] < facts.costs[i]]
    found = [facts.offer(i, facts.dual_values) for i in free]
    count = len(indices(listed))
    return (
        indices(listed) == free[:count]
        and all_same(re.sub(r"\d+ more", "", shown), found[:count])
        and len(set(found)) > 1
    )


@claim(r"w is not Σαyx")
def not_stationary(facts):
    return any(facts.w != (facts.alpha * facts.y) @ facts.case.X)


@claim(r"For this α, Σαyx is (.+)")
def implied_w(facts, shown):
    return all_same(shown, (facts.alpha * facts.y) @ facts.case.X)


@claim(rf"{WITH_B}[Pp]oint (\d+) (is misclassified: it )?has y·f = {N}(?: and α = {N})?, but (.+)")
def broken_point(facts, b, number, misclassified, margin, alpha, demand):
    i, margins = int(number) - 1, facts.margins(b)
    facts.last_point = margins, "beyond" not in demand
    if "squared hinge" in demand and not same(
        numbers(demand)[-1], 2 * facts.costs[i] * max(1 - margins[i], 0), loosely=b
    ):
        return False
    stated = same(margin, margins[i], loosely=b) and (alpha is None or same(alpha, facts.alpha[i]))
    kind = ("hard margin" in demand) <= (facts.case.C is None) and bool(misclassified) == (Fraction(margin) < 0)
    return stated and kind and facts.breaks(i, margins[i], "beyond" not in demand)


@claim(rf"The same condition fails at {POINTS}")
def also_broken(facts, listed):
    margins, too_close = facts.last_point
    return all(facts.breaks(i, margins[i], too_close) for i in indices(listed))


@claim(rf"{WITH_B}[Tt]he objective is {N} against the optimum {N}")
def objective(facts, b, own, best):
    close = Fraction(own) == pytest.approx(facts.objective(b), rel=1e-5)
    return close and same(best, facts.best.objective) and Fraction(own) > Fraction(best)


@claim(rf"The objective {N} is below the optimum {N} only because a constraint is broken")
def too_low(facts, own, best):
    return (
        facts.case.C is None
        and same(own, facts.norm / 2)
        and same(best, facts.best.objective)
        and Fraction(own) < Fraction(best)
    )


@claim(rf"{WITH_B}[Tt]he \w+ separates the classes, but not by the widest margin: .*its objective is {N} against {N}")
def narrow(facts, b, own, best):
    least = min(facts.margins(b))
    close = Fraction(own) == pytest.approx(facts.norm / least**2 / 2, rel=1e-5)
    return least > 0 and close and same(best, facts.best.objective) and Fraction(own) > Fraction(best)


@claim(r"([wb]) has the wrong sign")
def wrong_sign(facts, name):
    return facts.is_right(name, -facts.answer[name])


@claim(r"The entries of w are in reverse order")
def reversed_w(facts):
    return facts.is_right("w", facts.w[::-1])


@claim(r"w is (Σαx: the labels y were|Σyx over the points with α ≠ 0: α was) left out of Σαyx")
def left_out(facts, what):
    choices = [facts.alpha] if facts.alpha is not None else facts.vertices
    return any(all(facts.w == (a if "labels" in what else facts.y * (a != 0)) @ facts.case.X) for a in choices)


@claim(r"α carries the signs of the labels")
def signed(facts):
    return facts.is_right("alpha", facts.alpha * facts.y)


@claim(rf"α is {N} times an optimal α")
def multiple(facts, factor):
    exact = sum(facts.alpha) / sum(facts.case.alpha)
    return same(factor, exact) and facts.is_right("alpha", facts.alpha / exact)


@claim(r"α has the right values at the wrong points: list them in the order of the data")
def shuffled(facts):
    return any(sorted(facts.alpha) == sorted(vertex) for vertex in facts.vertices)


@claim(r"On its support vectors, this α solves the equations of the dual with (.+)")
def miswritten(facts, mistake):
    K, n = facts.case.K * Fraction(1), len(facts.y)
    factors = {
        "counted once": Fraction(1, 2),
        "wrong sign": -1,
        "term left out": 0,
        "doubled": 2,
        "lost": 2,
        "twice": Fraction(1, 2),
    }
    factor = -1 if "labels" in mistake else next(value for words, value in factors.items() if words in mistake)
    named = [int(i) - 1 for i in re.findall(r"α(\d+)", mistake)]
    where = np.ones((n, n), dtype=bool)
    if named:
        where[:] = False
        where[named[0], named[-1]] = where[named[-1], named[0]] = True
    elif "labels" in mistake:
        where = np.outer(facts.y, facts.y) < 0
    elif "cross" in mistake or "squared terms" in mistake:
        where = np.eye(n, dtype=bool) == ("squared" in mistake)
    values = np.where(where, factor * K, K) @ (facts.alpha * facts.y)
    return len({facts.offer(i, values) for i in facts.support if facts.squared or facts.alpha[i] < facts.costs[i]}) == 1


@claim(rf"{N} is (y − w·x|−y − w·x|−w·x|y \+ w·x) at point (\d+), (.+)")
def b_from_one_point(facts, b, formula, number, why):
    i = int(number) - 1
    y, product = facts.y[i], facts.optimal_values[i]
    value = {"y − w·x": y - product, "−y − w·x": -y - product, "−w·x": -product, "y + w·x": y + product}[formula]
    inside = y * (product + facts.case.b) < 1
    reasons = {
        "not a support vector": not facts.vertices[:, i].any(),
        "has α = C": inside and all(facts.vertices[:, i] == facts.costs[i]),
        "squared hinge": inside and facts.squared,
        "in place of": facts.is_free(i),
    }
    return same(b, facts.b) and facts.b == value and any(holds for words, holds in reasons.items() if words in why)


@claim(rf"{N} is the mean of y − w·x over (.+)")
def b_from_a_mean(facts, b, which):
    offers, margins = facts.y - facts.optimal_values, facts.y * (facts.optimal_values + facts.case.b)
    if "support vectors" in which:
        choices = [np.flatnonzero(alpha) for alpha in ([facts.alpha] if facts.alpha is not None else facts.vertices)]
    else:
        choices = [np.flatnonzero(margins <= 1) if "on or inside" in which else np.arange(len(offers))]
    count, capped = re.match(r"all (\d+)", which), re.search(rf"including {POINTS} with", which)
    return any(
        facts.b == sum(offers[rows]) / len(rows)
        and (not count or len(rows) == int(count[1]))
        and (not capped or all(facts.vertices[:, i].max() == facts.costs[i] for i in indices(capped[1])))
        for rows in choices
    )


@claim(rf"Use y − w·x at a free support vector \({POINTS}\): from point (\d+), b = {N} - \(?{N}\)? = {N}")
def recipe(facts, listed, number, y, product, b):
    i = int(number) - 1
    stated = same(y, facts.y[i]) and same(product, facts.optimal_values[i]) and same(b, facts.case.b)
    return stated and all(
        facts.is_free(j) and facts.y[j] - facts.optimal_values[j] == facts.case.b for j in indices(listed)
    )


@claim(rf"Use b = y\(1 − slack\) − w·x at {POINTS}")
def squared_recipe(facts, listed):
    return facts.squared and all(map(facts.is_free, indices(listed)))


@claim(r"No support vector is free, so b is fixed only by the inequalities on y·f")
def none_free(facts):
    return not any(map(facts.is_free, range(len(facts.y))))


def scale(facts):
    return sympy.sqrt(facts.norm / facts.best.squared_norm)


def is_rescaled(facts, sign=1, b_sign=1):
    c = Fraction(str(scale(facts)))
    has_b = b_sign and facts.b is not None
    return all(sign * facts.values == c * facts.optimal_values) and (
        not has_b or facts.is_right("b", b_sign * facts.b / c)
    )


@claim(r"(The \w+ is the optimal one|w has the optimal direction), but it is not normalised")
def not_normalised(facts, what):
    return is_rescaled(facts) and scale(facts) not in (0, 1) and (facts.b is not None) == what.startswith("The")


@claim(rf"As written, (the smallest y·f is|the optimal margin lies at y·f =) {N}, not 1")
def level(facts, where, value):
    return same(value, min(facts.margins()) if "smallest" in where else str(scale(facts)))


@claim(rf"Multiply (.+) by {N}")
def multiply(facts, names, factor):
    exact = 1 / Fraction(str(scale(facts)))
    return same(factor, exact) and all(facts.is_right(name, exact * facts.answer[name]) for name in parts(names))


@claim(r"As written, 2/‖w‖ gives (twice|half|\S+ times) the true width")
def width(facts, times):
    return same({"twice": 2, "half": "1/2"}.get(times) or times.split()[0], str(1 / scale(facts)))


@claim(r"The line is the optimal one, but its sides are exchanged and it is not normalised")
def exchanged(facts):
    return is_rescaled(facts, -1, -1)


@claim(r"Read as w·x − b, the line is the optimal one, though not normalised")
def minus_b(facts):
    return is_rescaled(facts, 1, -1)


@claim(rf"w is {N} times the optimal w, but b is not scaled alike, so the line has moved")
def moved(facts, factor):
    return is_rescaled(facts, 1, 0) and not is_rescaled(facts) and same(factor, str(scale(facts)))


@claim(r"The labels are flipped: this is the optimum with the classes \+1 and −1 exchanged")
def flipped(facts):
    case = facts.case
    return facts.solves(SVMProblem(case.X, -case.y.astype(int), C=case.C, loss=case.loss, sample_weight=case.weights))


@claim(rf"This is the hard-margin solution, (?:valid for C ≥ {N}|which ignores C)")
def hard(facts, least):
    valid = least is None or (facts.solves(C=Fraction(least) + Fraction(1, 10**6)) and Fraction(least) > 0)
    return facts.solves(C=None, loss="hinge") and valid


@claim(r"This α is the hard-margin α clipped to C")
def clipped(facts):
    vertices = facts.case.changed(C=None, loss="hinge").solve_exact().alpha_vertices
    return any(all(facts.alpha == np.minimum(vertex, facts.costs)) for vertex in vertices)


@claim(
    r"This is the solution (for the .+|without the weights|through the origin: b, and with it Σαy = 0, was left out)"
)
def other_problem(facts, which):
    case = facts.case
    given = {"C": case.C, "kernel": case.kernel, "loss": case.loss, "sample_weight": case.weights}
    given |= {"gamma": 1, "degree": 2, "coef0": 1} | dict(re.findall(rf"(gamma|coef0) = {N}", which))
    changes = {
        "the hinge": {"loss": "hinge"},
        "squared hinge": {"loss": "squared_hinge"},
        "weights": {"sample_weight": None},
        "linear": {"kernel": "linear"},
        "origin": {"intercept": False},
    }
    for words, change in changes.items():
        given |= change if words in which else {}
    return facts.solves(SVMProblem(case.X, case.y.astype(int), **given))


@claim(r"This minimises ½\(‖w‖² \+ b²\): b was penalised, as if it were one more weight")
def penalised(facts):
    case = facts.case
    options = {"C": case.C, "loss": case.loss, "sample_weight": case.weights, "intercept": False}
    *w, b = SVMProblem(np.c_[case.X, np.ones_like(case.y)], case.y.astype(int), **options).solve_exact().w
    return all(facts.values == case.X @ w) and facts.b in (None, b)


@claim(r"If the convention was (.+), the answer is right")
def convention(facts, words):
    answer, C, total = dict(facts.answer), facts.case.C, sum(facts.case.weights)
    factors = {"w·x − b": ("b", -1), "signed α": ("alpha", facts.y), "α ≤ 0": ("alpha", -1)}
    factors |= {"without the ½": ("alpha", Fraction(1, 2)), "λ/2": ("alpha", C and C * total)}
    for phrase, (name, factor) in factors.items():
        if phrase in words and name in answer:
            answer[name] = answer[name] * factor
    divisor = 2 if "without the ½" in words or "C/2" in words else total if "C times" in words else 1
    return facts.solves(answer=answer, C=C and Fraction(C) / divisor)


@claim(r"It is the optimum rounded to (\d+) decimals?, but these numbers were not read as so rounded")
@claim(r"If they were, set decimals to (\d+)")
@claim(r"It agrees with the optimum to (\d+) decimals? only")
def near(facts, count):
    radius, (low, high) = Fraction(1, 2 * 10 ** int(count)), facts.best.b_interval
    return (
        (facts.w is None or max(abs(facts.w - facts.case.w)) <= radius)
        and (facts.b is None or low - radius <= facts.b <= high + radius)
        and (facts.alpha is None or facts.best.alpha_within(facts.alpha - radius, facts.alpha + radius))
    )


def false_sentences(case, answer, sentences, seen):
    facts = Facts(case, answer)
    for sentence in sentences:
        found = [(test, match) for pattern, test in CLAIMS.items() if (match := re.fullmatch(pattern, sentence))]
        seen.update(test.__name__ for test, _ in found)
        if not found or not all(test(facts, *match.groups()) for test, match in found):
            yield sentence


def on_some_points(case, rows):
    """The optimum on a wrong guess at the support vectors."""
    if len(set(case.y[list(rows)])) < 2:
        return None
    best = case.changed(sample_weight=[weight * (i in rows) for i, weight in enumerate(case.weights)]).solve_exact()
    return {"w": best.w and np.array(best.w), "b": best.b, "alpha": np.array(best.alpha)}


def answers_to(case, plain):
    rng, n, right = case.rng, len(case.y), case.any_optimum()
    makers = [make for phrase, make in MISTAKES.items() if plain and phrase != "truncated"]
    answers = [make(case) for make in rng.sample(makers, 6 * plain)]
    answers += [
        on_some_points(case, rows) for rows in rng.sample([*combinations(range(n), 2), *combinations(range(n), 3)], 3)
    ]
    offers, factor = case.y - case.K @ (case.alpha * case.y), Fraction(rng.choice([1, 6, -4]), 2 + rng.randrange(2))
    answers += [
        right,
        right | {"b": rng.choice([offers[rng.randrange(n)], sum(offers) / n, case.b + 1])},
        right | {"alpha": np.array(rng.sample(list(case.alpha), n))},
        right | {"alpha": np.array([Fraction(rng.randint(-1, 6), 3) for _ in range(n)])},
        {name: None if part is None else part * factor for name, part in right.items()},
    ]
    if case.w is not None:
        answers += [right | {"w": rng.choice([case.w[::-1], 0 * case.w, 2 * case.w, case.alpha @ case.X])}]
    for answer in filter(None, answers):
        given = [name for name, part in answer.items() if part is not None]
        yield {name: answer[name] for name in rng.sample(given, rng.randint(1, len(given)))}


def test_every_sentence_is_true():
    seen, false = Counter(), []
    for plain in (True, False):
        for case in cases(plain):
            case.rng.seed(str(case.X))
            for answer in answers_to(case, plain):
                result = case.problem.check(**answer, decimals=90)  # so that 14/25 is not taken for a rounding
                false += [
                    (case.problem, answer, found) for found in false_sentences(case, answer, result.sentences, seen)
                ]
    assert false == []
    assert seen["missed"] >= 30 and len(seen) >= 35


def test_what_is_said_of_a_set_of_support_vectors_is_true():
    for case in cases(False):
        used = np.array(case.best.alpha_vertices) > 0
        claimed = set(np.flatnonzero(used[0])) ^ set(case.rng.sample(range(len(case.y)), case.rng.randint(0, 2)))
        within = [set(np.flatnonzero(row)) for row in used if set(np.flatnonzero(row)) <= claimed]
        result = case.problem.check(support=claimed)
        assert result.ok == (bool(within) and set().union(*within) == claimed)
        for sign, listed in re.findall(rf"Every optimum has α (≠|=) 0 at {POINTS}", result.diagnosis):
            assert (used[:, indices(listed)] == (sign == "≠")).all()


def test_the_claims_can_fail():
    case = next(case for case in cases(True) if "never" in case.best.support_status)
    idle = case.best.support_status.index("never") + 1
    sentences = [
        f"A support vector was missed: add point {idle} to the support set and solve again.",
        f"Set α{case.best.support_status.index('always') + 1} = 0 and solve again.",
        "The optimum has b = 77.",
        "Nobody checks this.",
    ]
    assert list(false_sentences(case, {"alpha": case.alpha}, sentences, Counter())) == sentences


def test_the_missed_point_is_a_support_vector_and_not_the_worst_point():
    assert "add point 2" in optml.exercise(0).problem.check(alpha=["2/5", 0, "2/5", 0, 0]).diagnosis


def test_a_withheld_solution_leaves_no_number_that_the_answer_does_not_give():
    X, y = [[1, 7], [3, -2], [-4, 2], [9, 5]], [1, -1, 1, -1]
    problem = SVMProblem(X, y, C=None)
    best = problem.solve_exact()
    secrets = {str(abs(value)) for value in [*best.w, best.b, *best.alpha, best.objective] if value.denominator > 1}
    for answer in (
        {"b": 5},
        {"w": [1, 1]},
        {"w": [-1, 1], "b": 0, "alpha": [1, 0, 0, 1]},
        {"margin": 2, "support": [0]},
    ):
        result = problem.check(**answer)
        hidden = result.without_solution()
        assert hidden.grades == result.grades and "optimum has" in result.diagnosis
        assert not [secret for secret in secrets if secret in repr(hidden) + str(hidden.as_dict())]
    with pytest.raises(NotSeparableError):
        (apart := SVMProblem([[0], [1], [2]], [1, -1, 1], C=None)).solve_exact()
    assert "separable" not in repr(apart.check(w=[1], b=0).without_solution())
