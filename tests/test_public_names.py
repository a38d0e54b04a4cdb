"""Every public name is typed and documented. `pytest` runs the examples in those docstrings as well."""

import inspect
import re

import pytest

import optml

NAMES = {name: getattr(optml, name) for name in optml.__all__ if name != "plots"}
NAMES |= {f"plots.{name}": getattr(optml.plots, name) for name in optml.plots.__all__}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_has_an_example_and_describes_each_parameter(name):
    text = inspect.getdoc(thing := NAMES[name])
    assert "Examples\n--------" in text and ">>>" in text
    is_result = inspect.isclass(thing) and (issubclass(thing, BaseException) or hasattr(thing, "__dataclass_fields__"))
    if not is_result and (inspect.isfunction(thing) or "Parameters\n---" in text):
        own = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing).parameters
        headings = " ".join(line for line in text.splitlines() if line and not line.startswith((" ", ">>>")))
        assert [each for each in own if each != "self" and not re.search(rf"\b{each}\b", headings)] == []
