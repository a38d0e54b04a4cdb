"""What the tests of the reader share."""

import pytest


@pytest.fixture
def saved(tmp_path):
    """A function that saves text or bytes and gives the file's path."""

    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def in_small_pieces(monkeypatch, characters):
    """Let a short file be read in many blocks."""
    monkeypatch.setattr("optml.io.tables.formats.BLOCK_CHARACTERS", characters)
    monkeypatch.setattr("optml.io.tables.delimited.STARTS_A_BLOCK", 1)
