"""How the commands' client finds the daemon, and what it makes of an answer that is cut short."""

import socket
import threading
from contextlib import contextmanager

import pytest

from symbiote.cli.client import Client
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.daemon.instance import Launch, claim, record, running

CUT = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n12\r\nevent: a\ndata: 1\n\n\r\n"


@contextmanager
def answering(folder, answer):
    (home := Home(folder)).create()

    def serve():
        connection, _ = server.accept()
        with connection:
            connection.sendall(answer)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(1 << 16):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server, claim(home, Launch()):
        record(home, Launch(), f"http://127.0.0.1:{server.getsockname()[1]}")
        (thread := threading.Thread(target=serve, daemon=True)).start()
        yield Client(home)
        thread.join()


def test_a_record_that_outlasts_its_daemon_is_not_believed(tmp_path):
    (home := Home(tmp_path)).create()
    with claim(home, Launch()):
        record(home, Launch(), "http://127.0.0.1:1")
        assert running(home).url
    assert running(home) is None


def test_a_cut_stream_ends_after_its_last_whole_event(tmp_path):
    with answering(tmp_path, CUT) as client:
        assert list(client.stream("chat", {})) == [("a", 1)]


@pytest.mark.parametrize("answer", [CUT, b"", b"not HTTP\r\n\r\n"])
def test_a_cut_download_is_an_error(tmp_path, answer):
    with answering(tmp_path, answer) as client, pytest.raises(SymbioteError, match="No proper answer"):
        list(client.download("memory/export"))


def test_a_token_that_cannot_be_sent_is_not_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMBIOTE_TOKEN", "hush\nhush")
    with answering(tmp_path, b"") as client, pytest.raises(SymbioteError, match="line break") as raised:
        client.get("status")
    assert "hush" not in str(raised.value)
