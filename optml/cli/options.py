"""The options that commands share, one by one and in groups."""

import functools
import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from optml.cli.typed_text import model_from, with_settings

if TYPE_CHECKING:
    from optml.io.tables.dataset import Dataset


def text(name: str, metavar: str, help: str, min: int | None = None) -> Any:
    """An option that shows no default of its own. Its value stays text unless its annotation says otherwise."""
    return Option(name, metavar=metavar, help=help, show_default=False, min=min)


def columns(options: list[str] | None) -> list[str]:
    """The names in an option that may be repeated, and may list several with commas."""
    return [name.strip() for option in options or [] for name in option.split(",")]


def given(**options: Any) -> dict[str, Any]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter. Typer sees each field as an option of its own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: entry.annotation for name, entry in own.items() if is_dataclass(entry.annotation)}
    flat = []
    for name, entry in own.items():
        parts = inspect.signature(groups[name]).parameters.values() if name in groups else [entry]
        flat += [part.replace(kind=part.KEYWORD_ONLY) for part in parts]

    @functools.wraps(command)
    def call(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field.name: options.pop(field.name) for field in fields(group)})
        command(**options)

    vars(call)["__signature__"] = inspect.Signature(flat)
    call.__annotations__ = {entry.name: entry.annotation for entry in flat}
    return call


Data = Annotated[
    str,
    Argument(metavar="DATA", help="A file such as CSV, xlsx, ARFF or LIBSVM, - for stdin, or a name such as iris."),
]
SavedModel = Annotated[str, Argument(metavar="MODEL", help="A file from --out or optml.save.")]
Test = Annotated[str | None, text("--test", "FILE", "Report the scores on this file.")]
Target = Annotated[str | None, text("--target", "COLUMN", "The labels' column: a name, or a number from 1.")]
Ignore = Annotated[list[str] | None, text("--ignore", "COLUMNS", "Columns to leave out, such as id,3.")]
Categorical = Annotated[
    list[str] | None, text("--categorical", "COLUMNS", "Columns of categories, taken exactly as typed.")
]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the table has a row of names.")]
Encoding = Annotated[str | None, text("--encoding", "NAME", "Of a file that is not UTF-8, such as cp1252 or gbk.")]
Sheet = Annotated[str | None, text("--sheet", "NAME", "The sheet of a workbook.")]
Separator = Annotated[str | None, text("--separator", "MARK", "Between cells, such as ';', tab or space.")]
Decimal = Annotated[str | None, text("--decimal", "MARK", "point or comma. Thousands separators are then read.")]
Unlabelled = Annotated[str | None, text("--unlabelled", "WORD", "The word that stands for no label, such as NA.")]
ByPosition = Annotated[
    bool, Option("--by-position", help="Take new rows' columns in the training order, whatever they look like.")
]
Scale = Annotated[
    str | None, text("--scale", "NAME", "standard, minmax (to [-1, 1]), maxabs or none.  [default: standard]")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        callback=model_from,
        show_default=False,
        help="svc, nu-svc, svr, nu-svr, one-class or perceptron; a name from the catalogue, such as logistic or "
        "quantile; a statement; or a file that holds one.  [default: svc]",
    ),
]
Letters = Annotated[list[str] | None, text("--set", "NAME=VALUE", "A letter of the statement, such as tau=0.3.")]
Nu = Annotated[float | None, text("--nu", "NUMBER", "Of nu-svc, nu-svr and one-class.  [fit: 0.5; tune: searched]")]
Epsilon = Annotated[
    float | None, text("--epsilon", "NUMBER", "The half-width of svr's tube.  [fit: 0.1; tune: searched]")
]
Out = Annotated[str | None, text("--out", "MODEL", "Save the model in this file, for predict and export.")]
ReportFile = Annotated[str | None, text("--report", "FILE", "Write the result, with plots, as one HTML page.")]
Kernel = Annotated[
    str | None,
    text(
        "--kernel",
        "NAME",
        'linear, poly, rbf, sigmoid, a formula such as "(x.z + 1)^2", or precomputed if DATA is a kernel matrix.  '
        "[default: rbf; for the perceptron and statements, linear]",
    ),
]
Cost = Annotated[float | None, text("-C", "NUMBER", "Cost of slack; inf is a hard margin.  [fit: 1; tune: searched]")]
Gamma = Annotated[
    str | None, text("--gamma", "NUMBER", "A number, scale, or auto (1/features).  [fit: scale; tune: searched]")
]
Degree = Annotated[int | None, text("--degree", "N", "Of the poly kernel.  [default: 3]")]
Coef0 = Annotated[float | None, text("--coef0", "NUMBER", "Of the poly and sigmoid kernels.  [default: 0]")]
Loss = Annotated[str | None, text("--loss", "NAME", "hinge or squared_hinge.  [default: hinge]")]
Indefinite = Annotated[
    str | None,
    text("--indefinite", "NAME", "clip or raise, for negative eigenvalues.  [default: a fit clips sigmoid and poly]"),
]
Solver = Annotated[
    str | None, text("--solver", "NAME", "native, or a cvxpy solver such as CLARABEL.  [default: native]")
]
Jobs = Annotated[int | None, text("--jobs", "N", "Threads to use.  [default: all cores]")]
Lambda = Annotated[
    float | None, text("--lambda", "NUMBER", "In place of -C: minimise lambda/2 ||w||^2 + the mean loss.")
]
Sigma = Annotated[float | None, text("--sigma", "NUMBER", "In place of --gamma: K = exp(-||x - z||^2 / (2 sigma^2)).")]
ClassWeight = Annotated[
    list[str] | None, text("--class-weight", "WEIGHTS", "balanced, or factors on a class's cost such as yes=5.")
]


@dataclass(frozen=True)
class LayoutOptions:
    """How a file is written."""

    header: Header = None
    encoding: Encoding = None
    sheet: Sheet = None
    separator: Separator = None
    decimal: Decimal = None
    by_position: ByPosition = False

    def layout(self) -> dict[str, Any]:
        """As `read_data` and `read_batches` take them."""
        return {field.name: getattr(self, field.name) for field in fields(LayoutOptions)}


@dataclass(frozen=True)
class DataOptions(LayoutOptions):
    """How to read DATA."""

    target: Target = None
    ignore: Ignore = None
    categorical: Categorical = None
    unlabelled: Unlabelled = None

    def read(
        self, data: str, test: str | None = None, model: str | None = None, kernel: str | None = None
    ) -> "tuple[Dataset, Dataset | None]":
        """The training data for this --model and --kernel, and the test data or None."""
        from optml.cli.jobs.data_files import read_for

        roles = {"target": self.target, "ignore": columns(self.ignore), "categorical": columns(self.categorical)}
        return read_for(model, kernel, data, test, roles | {"unlabelled": self.unlabelled}, self.layout())


@dataclass(frozen=True)
class ModelOptions:
    """The problem to pose: its formulation, kernel and costs."""

    model: Model = None
    kernel: Kernel = None
    cost: Cost = None
    nu: Nu = None
    epsilon: Epsilon = None
    letters: Letters = None
    gamma: Gamma = None
    degree: Degree = None
    coef0: Coef0 = None
    loss: Loss = None
    indefinite: Indefinite = None

    def params(self) -> dict[str, Any]:
        """The estimator's parameters and `model`, without those that were left open."""
        from optml.core.rationals import to_float

        gamma = self.gamma if self.gamma in (None, "scale", "auto") else to_float(self.gamma, "--gamma")
        kernel = given(kernel=self.kernel, gamma=gamma, degree=self.degree, coef0=self.coef0)
        letters = with_settings(given(C=self.cost, nu=self.nu, epsilon=self.epsilon), self.letters)
        costs: dict[str, Any] = {
            name: to_float(letters.pop(name), name) for name in ("C", "nu", "epsilon") if name in letters
        }
        costs |= given(loss=self.loss and self.loss.replace("-", "_"), parameters=letters or None)
        return given(model=self.model, indefinite=self.indefinite) | kernel | costs


@dataclass(frozen=True)
class TrainingOptions:
    """What fit and tune add to the problem: other books' conventions, weights, and how it is solved."""

    strength: Lambda = None
    sigma: Sigma = None
    no_intercept: Annotated[bool, Option("--no-intercept", help="Fix b at 0.")] = False
    class_weight: ClassWeight = None
    probability: Annotated[bool, Option("--probability", help="Also learn probabilities, for predict --proba.")] = False
    scale: Scale = None
    solver: Solver = None
    jobs: Jobs = None

    def params(self) -> dict[str, Any]:
        """Those that were given, as `pipeline_for` takes them."""
        params = given(**{"lambda": self.strength}, sigma=self.sigma, solver=self.solver, n_jobs=self.jobs)
        if self.no_intercept:
            params["intercept"] = False
        if self.class_weight:
            params["class_weight"] = self.class_weight
        if self.probability:
            params["probability"] = True
        return params


@contextmanager
def importing() -> Iterator[None]:
    """Pause the garbage collector. The libraries make very many objects as they load, and all of them stay."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
