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
    """Let a short file be read in many blocks and chunks."""
    monkeypatch.setattr("optml.io.tables.text.BLOCK_CHARACTERS", characters)
    monkeypatch.setattr("optml.io.tables.delimited.CELLS_A_CHUNK", characters // 5)
    monkeypatch.setattr("optml.io.tables.delimited.FEWEST_ROWS_A_CHUNK", 1)
