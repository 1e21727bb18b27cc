"""Every address here is a server on the loopback interface that the test starts."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import noisygraph
from noisygraph import InputError
from noisygraph.builders.sources import SOURCES, NamedSource

BODY = gzip.compress(b'{"asin": "1"}')
OTHER = gzip.compress(b"{}")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        reply = self.server.replies.pop(0) if self.server.replies else {}
        body = reply.get("body", BODY)
        self.send_response(reply.get("status", 200))
        for name, value in ({"Content-Length": len(body)} | reply.get("headers", {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.replies = [], []
        running.url = f"http://127.0.0.1:{running.server_port}"
        checksums = {"g.json.gz": hashlib.sha256(BODY).hexdigest()}
        for name, known in (("pinned", checksums), ("unpinned", {})):
            source = NamedSource("amazon", "", f"{running.url}/home/", ("g.json.gz",), "", known)
            monkeypatch.setitem(SOURCES, name, source)
        monkeypatch.setitem(SOURCES, "arrays", NamedSource("npz", "", running.url, ("g.npz",), ""))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


CUT_SHORT = {"body": BODY[:5], "headers": {"Content-Length": len(BODY)}}


def test_downloads_once(server, tmp_path):
    for _ in range(2):
        (file,) = noisygraph.download("pinned", raw=tmp_path / "new")
    assert (file.read_bytes(), server.asked) == (BODY, ["/home/g.json.gz"])


def test_the_command_takes_a_mirror(server, cli, tmp_path):
    outcome = cli("download", "pinned", "--mirror", f"{server.url}/mirror", "--json")
    assert (outcome.json["files"], outcome.err) == (["g.json.gz"], "")
    assert server.asked == ["/mirror/g.json.gz"]
    assert (tmp_path / "raw" / "g.json.gz").read_bytes() == BODY


def test_retries_until_the_file_is_whole(server, tmp_path):
    server.replies = [{"status": 503}, CUT_SHORT, {"body": OTHER}]
    (file,) = noisygraph.download("pinned", raw=tmp_path)
    assert (file.read_bytes(), len(server.asked)) == (BODY, 4)


def test_a_gz_file_served_as_an_encoding_stays_packed(server, tmp_path):
    server.replies = [{"headers": {"Content-Encoding": "gzip"}}]
    assert noisygraph.download("unpinned", raw=tmp_path)[0].read_bytes() == BODY


@pytest.mark.parametrize(
    ("name", "reply", "message", "attempts"),
    [
        ("pinned", {"status": 404}, "answered 404", 1),
        ("pinned", {"status": 500}, "answered 500", 2),
        ("pinned", {"body": OTHER}, "checksum", 2),
        ("unpinned", CUT_SHORT, "broke off", 2),
        ("unpinned", {"body": b"<!DOCTYPE html>Sign in"}, "web page", 1),
        ("unpinned", {"body": gzip.compress(b"<p>Sign in")}, "web page", 1),
        ("unpinned", {"body": BODY[:-4]}, "no whole .gz file", 1),
        ("unpinned", {"body": b""}, "no whole .gz file", 1),
        ("arrays", {"body": b"<!-- gate --><p>Sign in"}, "web page", 1),
        ("arrays", {"body": b'{"error": "quota"}'}, "no whole .npz file", 1),
    ],
)
def test_a_failure_leaves_nothing(server, tmp_path, name, reply, message, attempts):
    server.replies = [reply] * 2
    with pytest.raises(InputError, match=message):
        noisygraph.download(name, raw=tmp_path, retries=1)
    assert (list(tmp_path.iterdir()), len(server.asked)) == ([], attempts)


def test_an_npz_file_is_kept(server, tmp_path):
    np.savez(tmp_path / "served.npz", edges=[[0, 1]])
    server.replies = [{"body": (body := (tmp_path / "served.npz").read_bytes())}]
    assert noisygraph.download("arrays", raw=tmp_path)[0].read_bytes() == body


@pytest.mark.parametrize("name", ["pinned", "unpinned"])
def test_a_different_file_of_the_same_name_is_kept(server, tmp_path, name):
    (tmp_path / "g.json.gz").write_text("mine")
    with pytest.raises(InputError, match="Move it away"):
        noisygraph.download(name, raw=tmp_path)
    assert ((tmp_path / "g.json.gz").read_text(), server.asked) == ("mine", [])


def test_a_stopped_server_gives_one_line_without_the_password(server, cli):
    server.shutdown()
    server.server_close()
    outcome = cli("download", "pinned", "--mirror", server.url.replace("//", "//me:secret@"))
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert "cannot be reached" in outcome.err
    assert "secret" not in outcome.err
