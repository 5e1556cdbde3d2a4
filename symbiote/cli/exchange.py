"""One HTTP request to the daemon. `http.client` would load TLS and a parser of mail, which slows every command."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import h11

CHUNK = 1 << 18


@contextmanager
def exchange(
    url: str, method: str, target: str, headers: dict[str, str], body: Iterable[bytes], timeout: float | None
) -> Iterator[tuple[int, Iterator[bytes]]]:
    """The answer's status, and its body as it arrives. Raises OSError or h11.ProtocolError."""
    address, protocol = urlsplit(url), h11.Connection(h11.CLIENT)
    fields = [(name.encode(), value.strip().encode()) for name, value in (headers | {"Host": address.netloc}).items()]
    with socket.create_connection((address.hostname, address.port or 80), timeout) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection.sendall(protocol.send(h11.Request(method=method, target=target, headers=fields)))
        for chunk in filter(None, body):
            connection.sendall(protocol.send(h11.Data(chunk)))
        connection.sendall(protocol.send(h11.EndOfMessage()))
        events = _events(protocol, connection)
        response = next(event for event in events if isinstance(event, h11.Response))
        yield response.status_code, (bytes(event.data) for event in events if isinstance(event, h11.Data))


def _events(protocol: h11.Connection, connection: socket.socket) -> Iterator[object]:
    while not isinstance(event := protocol.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            protocol.receive_data(connection.recv(CHUNK))
        else:
            yield event
