"""The arguments and options that the textbook commands share. Numbers are passed on as typed."""

import re
from itertools import pairwise
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from optml.cli.options import columns, given, text
from optml.cli.typed_text import model_from
from optml.core.errors import InputError

_NEGATIVE_POINT = re.compile(r"-[\d.]")
_KERNEL_OPTIONS = {"gamma": ("poly", "rbf"), "degree": ("poly",), "coef0": ("poly",)}
_FAMILY_OPTIONS = ("--model", "--nu", "--epsilon")


class PointsCommand(TyperCommand):
    """A command whose inline points may start with a minus sign, which would otherwise begin an option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {name for param in self.params if not getattr(param, "is_flag", True) for name in param.opts}
        for name in (word.partition("=")[0] for word in args):
            if name in _FAMILY_OPTIONS and name not in valued:
                raise family_refusal(str(self.name), name)
        points = [_NEGATIVE_POINT.match(word) and before not in valued for before, word in pairwise(["", *args])]
        return super().parse_args(
            ctx, [f" {word}" if point else word for word, point in zip(args, points, strict=True)]
        )


def family_refusal(command: str, option: str) -> InputError:
    return InputError(
        f"optml {command} does not take {option}. Of the textbook commands, only solve, check and derive serve the "
        "models nu-svc, svr, nu-svr and one-class; the others are for the C-SVM and the perceptron."
    )


_DATA_HELP = (
    'A small delimited file, or points such as "3,3:+ 4,3:+ 1,1:-". Numbers may be fractions or roots. '
    'In regression a number follows the colon; for one-class, write "3,3 4,3 1,1".'
)
Data = Annotated[list[str], Argument(metavar="DATA", help=_DATA_HELP)]
OptionalData = Annotated[list[str] | None, Argument(metavar="[DATA]", help=_DATA_HELP)]
Cost = Annotated[
    str | None, text("-C", "NUMBER", "The cost of slack. Without it, svc's margin is hard; regression takes 1.")
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        callback=model_from,
        show_default=False,
        help="svc, nu-svc, svr, nu-svr or one-class; a name from the catalogue, such as svdd or ridge; a statement; "
        "or a file that holds one.  [default: svc]",
    ),
]
Nu = Annotated[str | None, text("--nu", "NUMBER", "Of nu-svc, nu-svr and one-class.  [solve: 1/2; derive: a letter]")]
Epsilon = Annotated[str | None, text("--epsilon", "NUMBER", "Half svr's tube.  [solve: 1/10; derive: a letter]")]
Loss = Annotated[str | None, text("--loss", "NAME", "hinge or squared_hinge; it needs -C.  [default: hinge]")]
Weights = Annotated[str | None, text("--weights", "LIST", "One weight for each point; it multiplies C.")]
Kernel = Annotated[
    str, Option("--kernel", metavar="NAME", help='linear, poly, rbf, precomputed, or a formula such as "(x.z + 1)^2".')
]
Gamma = Annotated[str | None, text("--gamma", "NUMBER", "Of the kernel: a number, scale or auto.  [default: 1]")]
Sigma = Annotated[str | None, text("--sigma", "NUMBER", "In place of --gamma: K = exp(-||x - z||^2 / (2 sigma^2)).")]
Degree = Annotated[int | None, text("--degree", "N", "Of poly, (gamma x·z + coef0)^degree.  [default: 3]")]
Coef0 = Annotated[str | None, text("--coef0", "NUMBER", "Of poly.  [default: 0]")]
Plot = Annotated[str | None, text("--plot", "FILE", "Also draw a picture, as .png, .pdf, .svg or .jpg.")]


def points_of(
    data: list[str],
    target: str | None,
    ignore: list[str] | None,
    header: bool | None,
    encoding: str | None,
    carry: str | None = "classes",
) -> Any:
    from optml.io.tables.exact_points import read_points

    return read_points(" ".join(data), carry, target=target, ignore=columns(ignore), header=header, encoding=encoding)


def numbers(typed: str | None, option: str) -> list[str] | None:
    from optml.io.tables.exact_points import read_numbers

    return None if typed is None else read_numbers(typed, option)


def kernel_options(kernel: str, sigma: str | None = None, **options: Any) -> dict[str, Any]:
    from optml.core.conventions import gamma_from_sigma
    from optml.svm.irrationals import read_exact, read_rational

    chosen = given(**options)
    if sigma is not None:
        if kernel != "rbf" or "gamma" in chosen:
            raise InputError("--sigma takes the place of --gamma for --kernel rbf. Give it with that kernel alone.")
        chosen["gamma"] = str(read_rational(gamma_from_sigma(read_exact(sigma, "--sigma")), "1/(2 sigma^2)"))
    for name in chosen:
        in_formula = name == "gamma" and ("gamma" in kernel or "γ" in kernel)
        if kernel not in _KERNEL_OPTIONS[name] and not in_formula:
            raise InputError(
                f"--{name} needs --kernel {' or '.join(_KERNEL_OPTIONS[name])}. Add that, or leave it out."
            )
    return {"kernel": kernel, "gamma": 1, **chosen}  # "scale" would rescale a textbook's (x·z + 1)²


def require_one_format(as_json: bool, other: bool, names: str) -> None:
    if as_json and other:
        raise InputError(f"--json has a fixed form. Use it without {names}.")
