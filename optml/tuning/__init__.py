"""The search for parameters: a method proposes candidates, a criterion scores them, and the evaluator keeps count."""
