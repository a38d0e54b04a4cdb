"""The architecture page's recipe for a new formulation, followed from outside the package."""

import re
import subprocess
import sys

from known import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
FILE, REGISTERING = re.findall(r"```python\n(.*?)```", PAGE.partition("## Adding things")[2], re.DOTALL)[:2]
AS_A_FILE = "import optml.problems; optml.problems.__path__.append('.')\n"
USE = """
import optml
from optml.cli import main

X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
problem = optml.SVMProblem(X, y, model="proximal")
assert problem.solve(solver="native").solved_by == "native"
assert problem.check(objective=problem.solve_exact().objective).grade == "exact"
assert optml.derive("proximal").ok
assert optml.Classifier("proximal", kernel="rbf").fit(X, y).score(X, y) == 1
assert main(["solve", "1:+ -1:-", "--model", "proximal", "--json"]) == 0
"""


def test_the_recipe(tmp_path):
    (tmp_path / "proximal.py").write_text(FILE, encoding="utf-8")
    under_another_name = REGISTERING.replace('"proximal"', '"outside"').replace("Proximal", "Outside")
    script = AS_A_FILE + FILE + under_another_name + USE + USE.replace('"proximal"', '"outside"')
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('"objective": "1/3"') == 2  # the least of w²/2 + (1 − w)², at w = 2/3
