"""`optml predict`: apply a saved model to a file."""

import sys
from typing import Annotated

from typer import Option

import optml
from optml.cli.options import Data, LayoutOptions, SavedModel, columns, grouped, importing, text
from optml.cli.output import JsonOption, print_result
from optml.cli.output_files import Force, check_outputs, predictions_at
from optml.core.progress import progress

Csv = Annotated[str | None, text("--out", "FILE", "Write the predictions to this CSV file.  [default: stdout]")]
Values = Annotated[bool, Option("--decision-values", help="Add the values of the decision function.")]
Proba = Annotated[bool, Option("--proba", help="Add each class's probability. The model needs fit's --probability.")]
Threshold = Annotated[
    str | None,
    text(
        "--threshold",
        "[LABEL=]NUMBER",
        "Of two classes, answer LABEL (by default the later one) from this probability on. "
        "For a model without probabilities, it is a decision value.",
    ),
]


@grouped
def predict(
    model: SavedModel,
    data: Data,
    reading: LayoutOptions,
    out: Csv = None,
    values: Values = False,
    proba: Proba = False,
    threshold: Threshold = None,
    keep: Annotated[list[str] | None, text("--keep", "COLUMNS", "Copy these columns of DATA, such as an id.")] = None,
    target: Annotated[str | None, text("--target", "NAME", "The labels' column, if it has a new name.")] = None,
    force: Force = False,
    as_json: JsonOption = False,
) -> None:
    """Apply a saved model to each row, and score it if there are labels."""
    check_outputs([predictions_at(out, columns(keep))], [model, data], force)
    with importing():
        from optml.cli.jobs.prediction import Prediction
        from optml.cli.jobs.predictor import Predictor

    to_stdout = out is None and not as_json
    predictor = Predictor(optml.load(model), values, proba, threshold)
    run = Prediction(predictor, data, target, columns(keep), reading.layout())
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
