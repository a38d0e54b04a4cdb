"""`optml audit`: a trained model, judged on its training data."""

from typing import Annotated

from typer import Argument

import optml
from optml.cli.options import Data, DataOptions, Jobs, grouped, text
from optml.cli.output import JsonOption, print_result


@grouped
def audit(
    model: Annotated[str, Argument(metavar="MODEL", help="A file from svm-train, --out or optml.save.")],
    data: Data,
    reading: DataOptions,
    cost: Annotated[float | None, text("-C", "NUMBER", "The -c that svm-train was given.")] = None,
    nu: Annotated[float | None, text("--nu", "NUMBER", "The -n that svm-train was given.")] = None,
    epsilon: Annotated[float | None, text("--epsilon", "NUMBER", "The -p that svm-train was given.")] = None,
    class_weight: Annotated[
        list[str] | None, text("--class-weight", "LABEL=NUMBER", "Each -w that svm-train was given.")
    ] = None,
    sample_weight: Annotated[
        str | None, text("--sample-weight", "FILE", "The weights of the fit, one number for each row.")
    ] = None,
    jobs: Jobs = None,
    as_json: JsonOption = False,
) -> None:
    """Judge a trained model on its training data. Exits with 1 if the model is wrong."""
    from optml.auditing import model_sources
    from optml.cli.jobs import typed_weights

    opened = model_sources.open_model(model)
    schema = getattr(opened, "schema_", None)
    if schema and not (reading.target or reading.ignore or reading.categorical):
        train = optml.read_data(data, like=schema, **reading.layout())
    else:
        train, _ = reading.read(data, model=model_sources.kind_of(opened))
    weights, factors = typed_weights.sample_weights(sample_weight), typed_weights.class_weights(class_weight)
    result = optml.audit(
        opened, train.X, train.y, weights, cost, nu=nu, epsilon=epsilon, class_weight=factors, n_jobs=jobs
    )
    print_result(result, as_json, passed=result.ok)
