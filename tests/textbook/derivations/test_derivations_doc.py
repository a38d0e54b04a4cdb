"""The examples on the page about derivations run, and print what the page shows."""

import re

from known import ROOT


def test_the_page_shows_real_output(capsys):
    page = (ROOT / "docs/derivations.md").read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL):
        exec(code, {})
    printed, shown = capsys.readouterr().out, re.findall(r"```text\n(.*?)```", page, flags=re.DOTALL)
    assert shown and all(block in printed for block in shown)
