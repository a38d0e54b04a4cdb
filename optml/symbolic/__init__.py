"""The statement language: a problem as a book writes it, its Lagrangian dual, and both as programs on data.

Nothing is imported here, since sympy and cvxpy are slow to load. Take each name from its module.

typed      read_number, read_numbers, read_equation, read_formula (a kernel), read_name ("lambda" for λ)
reading    read_statement(text, target=None) -> Statement. It refuses what is not convex. `target` overrides the rule
           that yᵢ is a label and tᵢ a real value, so that a regression may be written with yᵢ.
statement  Statement: .target ("classes", "values" or None), .has_data, .parameter_names, .unknown_names, .names of
           the constraints, .latex(). It prints as text that reads back.
lagrange   dualise(statement) -> Dual: .statement is the dual, and .rewritten the primal with slacks for its maxima and
           new unknowns inside other functions. Its k-th constraint has the multiplier list(.surpluses)[k].
           .takes_kernel, and .kkt_conditions() as four short texts.
posing     to_cvxpy(statement, X, y, parameters, weights) -> Posed: .problem, .variables and .constraints by name. It
           takes primals, duals and plain programs. A weight of k equals k copies, and a derived dual's variable is the
           total of its copies: that is the `dual_value` of its constraint in the rewritten primal.
box        box_form(dual) -> BoxForm or None, and why_no_box_form(dual). BoxForm.evaluate(y, parameters, n, weights,
           diagonal, exact=, tight=) -> Box: .rows .p .lo .hi .ridge .groups .sums, the .constant to add to K, and
           .scale and .offset of the optimal value. From β and the sums' multipliers b: Box.unknowns (b, ρ, R),
           Box.multipliers (α) and Box.inequality. The unknown named BoxForm.vector is Σ βᵢxᵢ.
decision   decision_function(dual) -> Decision or None: .text, decision(X, letters), and for kernels .vector and
           .coefficients(letters, squared_norm) -> (linear, square, offset).

Below these: spelling, tokens, grammar.lark and syntax parse; shapes and formulas build expressions; algebra, squares,
notation and values work on them; functions, convexity and epigraphs know the convex functions; binding checks values.
"""
