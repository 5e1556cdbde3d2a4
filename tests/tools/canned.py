"""A loopback service that gives one set answer, and a way to call a tool through the running daemon."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from symbiote.testing import call


@contextmanager
def canned():
    """Set `body` (bytes, text or JSON) and `status`. `asked` holds each request's path, query and headers."""

    class Answer(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), server.body
            server.asked.append((url.path, dict(parse_qsl(url.query)), self.headers))
            body = json.dumps(body) if isinstance(body, dict) else body
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Answer) as server:
        server.url, server.status, server.body, server.asked = f"http://127.0.0.1:{server.server_port}", 200, "", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def result_of(agent, model, tool, session=None, /, **arguments):
    """What the model is told when it makes this call, by default in a new chat."""
    word = uuid.uuid4().hex
    model.on(word, call(tool, **arguments), "Done.")
    assert agent.say(word, session or word) == "Done."
    return model.results()[-1]
