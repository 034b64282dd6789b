"""The streams of `ssl`. They pass plain text, after a preamble that makes the request's scheme `https`."""

import socket
from typing import Any

from .request_parser import TLS_PREAMBLE
from .tls_types import SSL_ERROR_WANT_READ, SSLError, SSLWantReadError


class MemoryBIO:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._has_ended = False

    @property
    def pending(self) -> int:
        return len(self._buffer)

    @property
    def eof(self) -> bool:
        return self._has_ended and not self._buffer

    def read(self, size: int = -1) -> bytes:
        data = bytes(self._buffer if size < 0 else self._buffer[:size])
        del self._buffer[: len(data)]
        return data

    def write(self, data: Any) -> int:
        self._buffer += data
        return memoryview(data).nbytes

    def write_eof(self) -> None:
        self._has_ended = True


class _SessionProperties:
    """The handshake happens later, on the host, so its parameters are unknown."""

    context: Any
    server_hostname: str | None
    server_side = False
    session = None

    def getpeercert(self, binary_form: bool = False) -> dict[str, Any]:
        """Has only the name, which the host verifies before it sends the request."""
        if binary_form:
            raise SSLError("the server's certificate is not available, because the host implements TLS")
        name = self.server_hostname or ""
        is_address = ":" in name or name.replace(".", "").isdigit()
        return {"subjectAltName": (("IP Address" if is_address else "DNS", name),)}

    def selected_alpn_protocol(self) -> str:
        return "http/1.1"

    def version(self, *_arguments: object) -> None:
        return None

    cipher = compression = shared_ciphers = get_channel_binding = version


class SSLObject(_SessionProperties):
    def __init__(self, context: Any, server_hostname: str | None, incoming: MemoryBIO, outgoing: MemoryBIO) -> None:
        self.context, self.server_hostname = context, server_hostname
        self._incoming, self._outgoing = incoming, outgoing
        outgoing.write(TLS_PREAMBLE)

    def do_handshake(self) -> None:
        """The preamble is already in the outgoing buffer."""

    unwrap = do_handshake

    def pending(self) -> int:
        return self._incoming.pending

    def read(self, len: int = 1024, buffer: Any = None) -> bytes | int:
        if not (self._incoming.pending or self._incoming.eof):
            raise SSLWantReadError(SSL_ERROR_WANT_READ, "no data is available")
        if buffer is None:
            return self._incoming.read(len)
        view = memoryview(buffer).cast("B")
        data = self._incoming.read(min(len, view.nbytes))
        view[: data.__len__()] = data
        return data.__len__()

    def write(self, data: Any) -> int:
        return self._outgoing.write(data)


class SSLSocket(_SessionProperties, socket.socket):
    def __init__(self, context: Any, server_hostname: str | None, plain_socket: Any) -> None:
        super().__init__(plain_socket.family)
        self.context, self.server_hostname = context, server_hostname
        self.settimeout(plain_socket.gettimeout())
        self._connection, plain_socket._connection = plain_socket._connection, None
        plain_socket.close()
        if self._connection:
            self.sendall(TLS_PREAMBLE)

    @property
    def _sslobj(self) -> "SSLSocket":
        """httpcore reads the session's properties from it."""
        return self

    def connect(self, address: Any) -> None:
        super().connect(address)
        self.sendall(TLS_PREAMBLE)

    def do_handshake(self, block: bool = False) -> None:
        """The preamble has already been sent."""

    def pending(self) -> int:
        return 0

    def read(self, len: int = 1024, buffer: Any = None) -> bytes | int:
        return self.recv(len) if buffer is None else self.recv_into(buffer, len)

    def write(self, data: Any) -> int:
        return self.send(data)
