"""`optml export`: a saved model in LIBSVM's format."""

import os
from typing import Annotated

from typer import Argument, Option

import optml
from optml.cli.options import SavedModel
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import LIBSVM_MODEL, LIBSVM_RANGES, Force, check_outputs


def export(
    model: SavedModel,
    out: Annotated[str, Argument(metavar="FILE", help="The LIBSVM model. Any scaling ranges go to FILE.range.")],
    number_labels: Annotated[bool, Option("--number-labels", help="Number the classes from 0, as text needs.")] = False,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Write a saved model in LIBSVM's format, for svm-predict."""
    ranges = f"{out}.range"
    old_ranges = LIBSVM_RANGES.at(ranges) if os.path.lexists(os.path.expanduser(ranges)) else None
    check_outputs([LIBSVM_MODEL.at(out), old_ranges], [model], force)
    print_result(optml.export_libsvm(optml.load(model), out, number_labels=number_labels), as_json)
