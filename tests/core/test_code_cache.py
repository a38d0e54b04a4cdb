"""Compiled code is reused only for the sources and the vector width that it was compiled from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import optml
from optml.core import code_cache
from optml.core.code_cache import SealedFiles

LOOP = """
from optml.core.compiled import compiled
from optml.helper import step

@compiled
def loop(x):
    return step(x)
"""
HELPER = "from optml.core.compiled import inlined\n\n@inlined\ndef step(x):\n    return x + {}\n"


def test_a_changed_helper_in_another_file_runs_the_new_code(tmp_path):
    package = tmp_path / "optml"
    shutil.copytree(
        Path(optml.__file__).parent / "core", package / "core", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "__init__.py").touch()
    (package / "loop.py").write_text(LOOP)

    def run():
        code = "from optml.loop import loop; print(loop(1), sum(loop.stats.cache_hits.values()))"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=variables, text=True).split()

    (package / "helper.py").write_text(HELPER.format(1))
    assert (run(), run()) == (["2", "0"], ["2", "1"])
    (package / "helper.py").write_text(HELPER.format(5))
    assert run() == ["6", "0"]


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_damaged_file_is_not_loaded_and_is_replaced(damage, tmp_path):
    files = SealedFiles(tmp_path, "loop", code_cache.SOURCES)
    files.save("signature", ["code"])
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert files.load("signature") is None
    files.save("signature", ["code"])
    assert files.load("signature") == ["code"] and files.load("another") is None


def test_code_for_another_vector_width_is_not_loaded(tmp_path, monkeypatch):
    files = SealedFiles(tmp_path, "loop", code_cache.SOURCES)
    files.save("signature", ["code"])
    monkeypatch.setattr(code_cache, "WIDTH", code_cache.WIDTH // 2)
    assert files.load("signature") is None


def test_a_full_disk_costs_only_a_compilation(monkeypatch):
    from optml.core.compiled import compiled

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(SealedFiles, "save", full)
    assert compiled(lambda x: x + 41)(1) == 42
