"""Runs the Python and the commands in the README and in docs/, and compares what they print with what is shown.

A ```text block that follows a block at once is its output. In it, a line of `...` stands for any lines. Spacing does
not count, and neither do figures below 1e-8, which depend on the processor. A fence marked `notest` is left out.
"""

import contextlib
import io
import re
import shlex
import socket
import textwrap

import pytest
from known import ROOT, real_data
from offline import isolate

from optml.cli import main

FENCE = re.compile(r"^ *(`{3,})([^`\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))] if "```" in page.read_text("utf-8")
]


def run_commands(block):
    words = []
    for line in block.replace("\\\n", " ").splitlines(keepends=True):
        words.append(line)
        try:
            command = shlex.split("".join(words), comments=True)
        except ValueError:  # a quotation goes on in the next line
            continue
        words = []
        if command:
            assert command[0] == "optml", f"{command[0]} cannot be run here. Mark its block `sh notest`."
            assert main(command[1:]) in (0, 1), " ".join(command)


def comparable(text):
    text = re.sub(r"\d(\.\d+)?e-(09|[1-9]\d+)\b", "0", text)
    return "".join(f"{' '.join(line.split())}\n" for line in text.splitlines() if line.strip())


def assert_shown(shown, printed):
    pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", comparable(shown))))
    assert re.fullmatch(pattern, comparable(printed)), f"The page shows\n{shown}\nbut the real output is\n{printed}"


def run_page(page, monkeypatch):
    """Returns the namespace of its Python blocks."""
    text, namespace, printed, end = page.read_text("utf-8"), {"__name__": "__main__"}, None, 0
    for fence in FENCE.finditer(text):
        (kind, *marks), block = fence[2].split() or [""], textwrap.dedent(fence[3])
        if kind == "text" and printed is not None and not text[end : fence.start()].strip():
            assert_shown(block, printed)
        printed, end = None, fence.end()
        if kind not in ("python", "sh") or "notest" in marks:
            continue
        if re.search("horse.colic", block):
            monkeypatch.setenv("OPTML_DATA", str(real_data("horse").resolve()))
        with contextlib.redirect_stdout(io.StringIO()) as output:
            if kind == "sh":
                run_commands(block)
            else:  # after enough empty lines for a traceback to give the page's own line numbers
                exec(compile("\n" * text.count("\n", 0, fence.start(3)) + block, str(page), "exec"), namespace)
        printed = output.getvalue()
    return namespace


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_runs_and_shows_real_output(page, monkeypatch):
    assert "__name__" in run_page(page, monkeypatch)


def test_every_step_of_the_tutorial_checks_something():
    steps = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").split("\n## ")[1:]
    assert steps and all("assert " in step for step in steps)


def test_the_readmes_links_lead_to_files():
    links = re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert links and [link for link in links if not (ROOT / link).exists()] == []


def test_blocks_share_a_namespace_and_other_fences_are_left_out(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n```python notest\nx = 5\n```\n-\n  ```python\n  x += 1\n  ```\n")
    assert run_page(page, monkeypatch)["x"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "```python\nassert 1 == 2\n```\n",
        "```python\nprint(1)\nprint(2)\n```\n\n```text\n...\n3\n```\n",
        "```sh\noptml fit --no-such-option\n```\n",
    ],
)
def test_a_false_page_fails(text, tmp_path, monkeypatch):
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(page, monkeypatch)


def test_a_connection_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        with pytest.raises(pytest.fail.Exception, match="network"):
            client.connect(server.getsockname())
        with pytest.raises(pytest.fail.Exception, match="network"):
            socket.create_connection(server.getsockname())
