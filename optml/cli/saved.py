"""The commands that use a saved model: predict and export."""

import os
import sys
from typing import Annotated

from typer import Argument, Option

import optml
from optml.cli.options import Data, Encoding, Header, SavedModel, Sheet, given, importing, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import LIBSVM_MODEL, LIBSVM_RANGES, Force, check_outputs, predictions_at
from optml.core.progress import progress


def predict(
    model: SavedModel,
    data: Data,
    out: Annotated[
        str | None, text("--out", "FILE", "Write the predictions to this CSV file.  [default: stdout]")
    ] = None,
    values: Annotated[bool, Option("--decision-values", help="Add the values of the decision function.")] = False,
    target: Annotated[str | None, text("--target", "NAME", "The labels' column, if it has a new name.")] = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Apply a saved model to each row, and score it if there are labels."""
    check_outputs([predictions_at(out)], [model, data], force)
    with importing():
        from optml.cli.jobs.prediction import Prediction

    layout, to_stdout = given(header=header, encoding=encoding, sheet=sheet), out is None and not as_json
    run = Prediction(optml.load(model), data, target, layout, values)
    with progress("Predicting", shown=False if to_stdout and sys.stdout.isatty() else None) as spinner:
        run.progress = lambda n_rows: spinner.update(f"Predicted {n_rows:,} rows")
        if out is not None:
            run.save(out)
        elif as_json:
            run.collect()
        else:
            run.write(sys.stdout.write, sys.stdout.isatty())
    if to_stdout:
        sys.stdout.flush()
        print(run, file=sys.stderr)
    else:
        print_result(run, as_json)


def export(
    model: SavedModel,
    out: Annotated[str, Argument(metavar="FILE", help="The LIBSVM model. Any scaling ranges go to FILE.range.")],
    number_labels: Annotated[bool, Option("--number-labels", help="Number the classes from 0, as text needs.")] = False,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Write a saved model in LIBSVM's format, for svm-predict."""
    ranges = f"{out}.range" if os.path.lexists(os.path.expanduser(f"{out}.range")) else None
    check_outputs([LIBSVM_MODEL.at(out), LIBSVM_RANGES.at(ranges)], [model], force)
    print_result(optml.export_libsvm(optml.load(model), out, number_labels=number_labels), as_json)
