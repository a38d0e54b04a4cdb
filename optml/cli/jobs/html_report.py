"""The page of --report: one HTML file that holds its own styles and pictures, and runs and fetches nothing."""

import base64
import html
import io
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib.axes import Axes

import optml
from optml.cli.jobs.score_card import TITLES
from optml.cli.jobs.score_plots import score_plots
from optml.core.display import Table, show
from optml.io.models.atomic import replacing
from optml.io.tables.dataset import Dataset
from optml.plots import plot_search
from optml.tuning.svm_search import SVMSearch

if TYPE_CHECKING:
    from optml.cli.jobs.trained_model import TrainedModel

_COLUMNS_LISTED = 40
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2328; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.7rem; margin-bottom: .5rem; overflow-wrap: anywhere }
h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 2px solid #0072b2 }
h3 { font-size: 1rem; margin: 1.3rem 0 .4rem }
p { margin: .4rem 0; overflow-wrap: anywhere }
.summary, .caution { padding: .5rem 1rem; margin: .8rem 0; border-left: 4px solid #0072b2; background: #eef6fb }
.caution { border-color: #d55e00; background: #fdf1e7 }
.table { overflow-x: auto; margin-bottom: .6rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.6rem .2rem 0; text-align: left; border-bottom: 1px solid #dde2e6 }
img { max-width: 100%; margin-top: 1rem; vertical-align: top }
footer { margin-top: 2.5rem; color: #555; font-size: .85rem }
@media print { table, img { break-inside: avoid } h2, h3 { break-after: avoid } }
"""
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="optml {version}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
<footer>Written by optml {version}.</footer>
</body>
</html>
"""
_WHAT_IS_PROVED = (
    "The certificate tells whether training found the best model for these rows and parameters. "
    "Only the scores tell how well it predicts."
)


def write_report(trained: "TrainedModel", path: str) -> None:
    """Write what the command prints, with plots, for someone who did not run it."""
    score_card, part = trained.score_card, trained.score_card.most_telling
    plots = score_plots(trained.model[-1], score_card.answers[part], TITLES[part])
    scores, *details = score_card.tables()
    scores = replace(scores, title="", notes=[])  # they head the page
    proofs = trained.proof_tables()
    summary = [*score_card.findings(), *score_card.notes]
    if len(trained.proofs) == 1:
        summary.append(proofs[0].title)
    body = [
        _box("summary", summary),
        *(_box("caution", [table.title, *table.notes]) for table in trained.leaks.tables()),
        _section("How the data was read", _tables([*trained.data_tables(), _columns_table(trained.train)])),
        _section("Scores", _tables([scores, *details]), _images(plots)),
        _section("Model", _tables([replace(trained.model_table(), title=""), *trained.weights.tables()])),
        _selection(trained.selection),
        _section("Certificate", _tag("p", _WHAT_IS_PROVED), _tables([*proofs, *trained.solver_tables()]))
        if proofs
        else "",
    ]
    title = _text(f"{trained.name} on {Path(trained.train.reading.source).name}")
    page = _PAGE.format(version=optml.__version__, title=title, style=_STYLE, body="\n".join(filter(None, body)))
    with replacing(path) as file:
        file.write(page.encode())


def _columns_table(data: Dataset) -> Table:
    """What each column of a table was taken for. A LIBSVM file has none to list."""
    columns, missing = data.schema.columns, data.as_dict()["imputed"]
    rows = []
    for column in columns[:_COLUMNS_LISTED]:
        role = f"{len(column.categories):,} categories" if column.kind == "category" else column.kind
        rows.append((column.name, role, f"{missing[column.name]:,}" if column.name in missing else ""))
    rest = [f"{len(columns) - len(rows):,} more columns follow."] if len(columns) > len(rows) else []
    return Table("", ("column", "read as", "imputed values" if missing else ""), rows, rest)


def _selection(selection: Any) -> str:
    if selection is None:
        return ""
    plots = [plot_search(selection)] if isinstance(selection, SVMSearch) else []
    return _section("How the model was chosen", _tables(selection.tables()), _images(plots))


def _section(title: str, *parts: str) -> str:
    return "\n".join([_tag("h2", title), *parts])


def _box(kind: str, sentences: list[str]) -> str:
    return f'<div class="{kind}">{"".join(_tag("p", sentence) for sentence in sentences)}</div>' if sentences else ""


def _tables(tables: Iterable[Table]) -> str:
    return "\n".join(map(_table, tables))


def _table(table: Table) -> str:
    """A table without rows is a paragraph."""
    parts = [_tag("h3" if table.rows else "p", table.title)] if table.title else []
    if table.rows:
        rows = [_row("th", table.header)] if table.header else []
        rows += [_row("td", row) for row in table.rows]
        parts += ['<div class="table"><table>', *rows, "</table></div>"]
    return "\n".join([*parts, *(_tag("p", note) for note in table.notes)])


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(_tag(tag, cell) for cell in cells)}</tr>"


def _images(plots: Iterable[Axes]) -> str:
    return "\n".join(map(_image, plots))


def _image(ax: Axes) -> str:
    """Words stay text in the picture, so that the browser's fonts draw labels in any script."""
    buffer, figure = io.BytesIO(), ax.get_figure()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "optml"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", bbox_inches="tight", metadata={"Date": None})  # type: ignore[union-attr]
    source = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{_text(ax.get_title())}" src="data:image/svg+xml;base64,{source}">'


def _tag(name: str, value: object) -> str:
    return f"<{name}>{_text(value)}</{name}>"


def _text(value: object) -> str:
    """Everything on the page that is not its own markup passes through here."""
    return html.escape(show(value))
