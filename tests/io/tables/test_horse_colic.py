"""The horse colic loader. Every download goes to a server that the test runs on loopback."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from known import real_data

import optml
from optml.io.tables import horse_colic


def made_up_file(n_rows):
    """Column k holds k, but for a missing column 4. The outcomes are ?, then lived, died and put down in turn."""
    outcomes = ["?", *(str(i % 3 + 1) for i in range(n_rows - 1))]
    return "".join(" ".join({4: "?", 23: outcome}.get(k, str(k)) for k in range(1, 29)) + " \n" for outcome in outcomes)


def archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, text in files.items():
            zipped.writestr(name, text)
    return buffer.getvalue()


FILES = {"horse-colic.data": made_up_file(300), "horse-colic.test": made_up_file(68)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.reply is not None:
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.reply = 0, 200, archive(FILES | {"horse-colic.names": "notes"})
        monkeypatch.setattr(horse_colic, "URL", f"http://127.0.0.1:{server.server_port}/horse.zip")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.delenv("OPTML_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_originals_give_the_published_arrays(monkeypatch, server):
    folder = real_data("horse")
    monkeypatch.setenv("OPTML_DATA", str(folder))
    X, y, X_test, y_test = optml.load_horse_colic()
    assert np.array_equal(np.column_stack([X, y]), np.loadtxt(folder / "horseColicTraining.txt"))
    assert np.array_equal(np.column_stack([X_test, y_test]), np.loadtxt(folder / "horseColicTest.txt"))
    assert (X.shape, X_test.shape, server.requests) == ((299, 21), (67, 21), 0)


def test_the_files_are_downloaded_once(server, tmp_path):
    for _ in range(2):
        horses = optml.load_horse_colic()
        assert horses.X_train[0].tolist() == [1, 2, 0, *range(5, 23)]
        assert horses.y_test[:4].tolist() == [1, 0, 0, 1]
    assert server.requests == 1
    assert sorted(path.name for path in (tmp_path / "optml").iterdir()) == list(FILES)


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (200, None),
        (404, b"gone"),
        (200, b"<html>Sign in to this network</html>"),
        (200, bytes(1_000_001)),
        (200, archive({"horse-colic.data": FILES["horse-colic.data"]})),
        (200, archive(FILES | {"horse-colic.test": made_up_file(10)})),
    ],
    ids=["no reply", "not found", "not a zip", "too large", "a file missing", "a file cut short"],
)
def test_a_failed_download_names_the_files_and_keeps_nothing(server, tmp_path, status, reply):
    server.status, server.reply = status, reply
    with pytest.raises(optml.InputError, match=r"horse-colic\.data and horse-colic\.test") as error:
        optml.load_horse_colic()
    assert str(tmp_path / "optml") in str(error.value)
    assert list(tmp_path.iterdir()) == []


def test_a_named_folder_is_never_filled_by_a_download(server, tmp_path):
    with pytest.raises(optml.InputError, match="not found"):
        optml.load_horse_colic(tmp_path)
    assert server.requests == 0


def test_a_damaged_file_is_named(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text.replace("28", "x"))
    with pytest.raises(optml.InputError, match=r"horse-colic\.data cannot be used"):
        optml.load_horse_colic(tmp_path)
