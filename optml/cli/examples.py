"""The examples that `--help` shows. The first of each command also appears in `optml --help`."""

from collections.abc import Iterable

_POINTS = '"3,3:+ 4,3:+ 1,1:-"'
EXAMPLES = {
    "fit": [
        "fit breast-cancer --out cancer.optml",
        "fit houses.csv --target price --ignore street --model svr --test new.csv",
        "fit customers.csv --class-weight balanced --report page.html",
        "fit houses.csv --target price --model quantile --set tau=0.9 --kernel rbf",
        "fit horse-colic --model perceptron --scale none --max-updates 10000 --repeats 60",
    ],
    "tune": ["tune iris --out iris.optml", "tune train.csv --kernel linear --test test.csv"],
    "predict": [
        "predict cancer.optml breast-cancer --out labels.csv",
        "predict risk.optml new.csv --keep id --proba --threshold 0.2",
    ],
    "export": ["export cancer.optml cancer.model"],
    "export-qp": ["export-qp iris svm.qps --kernel linear", "export-qp wine svm.mat --model nu-svc --form primal"],
    "audit": ["audit cancer.optml breast-cancer", "audit heart.model heart_scale -C 10 --class-weight 1=2"],
    "compare": [
        "compare breast-cancer --kernel linear --scale none",
        "compare wine --model nu-svc --accuracy 1e-3,1e-6,1e-9 --csv rows.csv --plot solvers.png",
        "compare afiro.mps hs21.qps svm.mat --solver OSQP,OSQP:rho=1,SCS --plot profile.png",
    ],
    "solve": [f"solve {_POINTS}", "solve points.csv -C 1/2 --plot margin.png", "solve afiro.mps --exact"],
    "check": [f"check {_POINTS} --w 1/2,1/2 --b -2", f'check {_POINTS} --support 1,3 --boundary "x1 + x2 = 4"'],
    "derive": ["derive soft", f"derive hard {_POINTS} --latex"],
    "trace": [f"trace {_POINTS}", f"trace {_POINTS} --form dual", f"trace {_POINTS} --form smo -C 1 --pairs 1,3"],
    "verify": ["verify margin"],
    "exercise": ["exercise --seed 7 --trap b-interval"],
    "sheet": ["sheet --variants 3 --questions svm,perceptron", f"sheet {_POINTS} --out own"],
    "grade": ["grade sheet/answers.csv --out marks.csv", f"grade answers.csv --points {_POINTS} --no-solution"],
}


def _block(lines: Iterable[str]) -> str:
    """A paragraph that starts with \\b is not wrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  optml {line}" for line in lines)


def of_command(name: str) -> str | None:
    return _block(EXAMPLES[name]) if name in EXAMPLES else None


def of_all_commands() -> str:
    return _block(lines[0] for lines in EXAMPLES.values())
