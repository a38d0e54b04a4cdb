"""No command loses a file."""

import io
import sys
from pathlib import Path

import pytest
import typer
from PIL import Image

from optml.cli import app, main
from optml.cli.output_files import LATEX
from optml.core.latex import document

TABLE = "x,y,label\n" + "3,3,1\n4,3,1\n1,1,-1\n0,1,-1\n" * 3
TUNE = "tune data.csv --particles 2 --iterations 1 --cv 2"
WRITERS = [  # each command line ends with the name of its output
    "fit data.csv --out kept",
    "fit data.csv --report kept",
    f"{TUNE} --out kept",
    f"{TUNE} --plot kept.png",
    "predict model data.csv --out kept",
    "predict model data.csv --decision-values --out kept",
    "export model kept",
    "solve data.csv --plot kept.pdf",
    "check data.csv --w 1/2,1/2 --b -2 --plot kept.svg",
    "trace data.csv --plot kept.jpg",
]


@pytest.fixture
def folder(run, tmp_path):
    (tmp_path / "data.csv").write_text(TABLE)
    assert run("fit data.csv --out model")[0] == 0
    return tmp_path


@pytest.mark.parametrize("line", WRITERS)
def test_only_a_file_of_the_commands_own_kind_is_replaced_unforced(run, folder, line):
    output = folder / line.split()[-1]
    output.write_text(TABLE)
    code, out, err = run(line)
    assert (code, out, output.read_text()) == (2, "", TABLE) and "--force" in err
    assert run(line, "--force")[0] == 0 and output.read_bytes() != TABLE.encode()
    assert run(line)[0] == 0


@pytest.mark.parametrize("line", [*WRITERS, "compare data.csv --csv kept", "compare data.csv --plot kept.png"])
def test_an_input_is_kept_even_when_forced(run, folder, line):
    source = "model" if line.startswith("export") else "data.csv"
    (folder / line.split()[-1]).hardlink_to(folder / source)
    before = (folder / source).read_bytes()
    code, _, err = run(line, "--force")
    assert code == 2 and "is an input" in err and (folder / source).read_bytes() == before


def test_a_comparison_replaces_only_a_comparison(run, folder):
    line = "compare data.csv --solver native --form dual --csv rows.csv"
    (folder / "rows.csv").write_text(TABLE)
    assert [run(line)[0], run(line, "--force")[0], run(line)[0]] == [2, 0, 0]


@pytest.mark.parametrize("name", ["photo.jpg", "scan.png", "paper.pdf"])
def test_a_picture_that_is_no_plot_is_kept(run, folder, name):
    Image.new("RGB", (4, 4)).save(name)
    assert "is not a plot" in run("solve data.csv --plot", name)[2]


@pytest.mark.parametrize("header", ["prediction,my notes", "size,prediction", "predictions", "prediction,decisions"])
def test_a_table_that_only_resembles_predictions_is_kept(run, folder, header):
    Path("mine.csv").write_text(f"{header}\n1,2\n")
    assert run("predict model data.csv --out mine.csv")[0] == 2


def test_an_export_keeps_a_file_with_the_name_of_its_ranges(run, folder):
    Path("new.range").write_text(TABLE)
    assert run("export model new")[0] == 2 and not Path("new").exists()


def test_an_empty_file_has_nothing_to_lose(run, folder):
    Path("empty").touch()
    assert run("fit data.csv --out empty")[0] == 0


@pytest.mark.parametrize(
    "options", ["--out a.png --plot a.png", "--out ./a.png --plot A.png", "--out state --checkpoint state"]
)
def test_two_outputs_share_no_path_even_when_forced(run, tmp_path, options):
    code, _, err = run(f"tune absent.csv {options} --force")
    assert code == 2 and "same file" in err and not list(tmp_path.iterdir())


def test_every_command_with_an_output_option_can_be_forced():
    for name, command in typer.main.get_command(app).commands.items():
        options = {option for parameter in command.params for option in parameter.opts}
        assert "--force" in options or not options & {"--out", "--plot", "--csv", "--report"}, name


def test_redirected_output_is_utf_8_under_any_code_page(run, tmp_path, monkeypatch):
    Path("data.csv").write_text("x,label\n" + "1,好\n9,坏\n" * 3, encoding="utf-8")
    run("fit data.csv --out model")
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
    monkeypatch.setattr(sys, "stdout", out)
    monkeypatch.setattr(sys, "stderr", err)
    assert main(["predict", "model", "data.csv"]) == 0
    assert "好".encode() in out.buffer.getvalue() and "好".encode() in err.buffer.getvalue()


def test_a_users_own_latex_is_told_from_ours(tmp_path):
    (ours := tmp_path / "ours.tex").write_text(document("Sheet", []))
    (thesis := tmp_path / "thesis.tex").write_text("\\documentclass{article}\n\\usepackage{amsmath,amssymb}\n")
    assert LATEX.may_replace(ours) and not LATEX.may_replace(thesis)
