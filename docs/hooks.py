"""Build steps for the manual's site: it fills in the generated reference, and typesets formulas without a script."""

import contextlib
import html
import inspect
import io
import re
import textwrap
from pathlib import Path

import griffe
import typer
from latex2mathml.converter import convert
from mkdocs.structure.files import File, InclusionLevel

import optml
from optml.cli import app, main

EXAMPLES = Path(__file__).parent.parent / "examples"
EXAMPLE_LINK = re.compile(r"\]\(\.\./(examples/\w+)\.py\)")
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
CHOICES = re.compile(r"(?m)^(\w+ : )\{(.*?)\}")
GROUP = re.compile(r"(?m)^(\w+(?:, \w+)+)((?: : .*)?(?:\n    .*)+)")


class TrueDefaults(griffe.Extension):
    """Rewrites two numpydoc forms from which griffe would take a wrong default.

    Of the choices `{"a", "b"}` it takes the first. To the parameters `a, b` on one line it gives the default of a.
    """

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            text = CHOICES.sub(r"\1one of \2", obj.docstring.value)
            obj.docstring.value = GROUP.sub(one_by_one, text)


def one_by_one(group):
    names, description = group.groups()
    return "\n".join(name + description for name in names.split(", "))


def call_line(name, thing):
    """How it is called, without the types. Results and errors are not called."""
    if inspect.isclass(thing) and "\nParameters\n" not in inspect.getdoc(thing):
        return ""
    signature = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    call = textwrap.fill(f"optml.{name}{inspect.Signature(parameters)}", width=110, subsequent_indent="    ")
    return f"```python\n{call}\n```\n\n"


def python_names():
    things = {name: getattr(optml, name) for name in optml.__all__ if name != "plots"}
    things |= {f"plots.{name}": getattr(optml.plots, name) for name in optml.plots.__all__}
    return "\n".join(
        f"## {name}\n\n{call_line(name, things[name])}::: {things[name].__module__}.{things[name].__name__}\n"
        for name in sorted(things, key=str.lower)
    )


def commands():
    sections = []
    for name in typer.main.get_command(app).commands:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main([name, "--help"])
        sections.append(f"## optml {name}\n\n```text\n{printed.getvalue()}```\n")
    return "\n".join(sections)


def on_files(files, config):
    """Each example gets a page, since the site cannot link to a file outside docs/."""
    for script in EXAMPLES.glob("*.py"):
        page, content = f"examples/{script.stem}.md", f"# {script.name}\n\n```python\n{script.read_text('utf-8')}```\n"
        files.append(File.generated(config, page, content=content, inclusion=InclusionLevel.NOT_IN_NAV))
    return files


def on_page_markdown(markdown, **_):
    markdown = EXAMPLE_LINK.sub(r"](\1.md)", markdown)
    markdown = markdown.replace(" notest\n", "\n")  # a mark for the tests, after a fence's language
    for source, write in (("docstrings", python_names), ("commands", commands)):
        if (mark := f"<!-- generated from the {source} -->") in markdown:
            markdown = markdown.replace(mark, write())
    return markdown


def on_page_content(page_html, **_):
    def typeset(found):
        return convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")

    return FORMULA.sub(typeset, page_html)
