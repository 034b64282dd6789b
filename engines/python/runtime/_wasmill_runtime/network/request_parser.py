"""Parses the HTTP/1.1 request that a client writes to a socket."""

import errno
import re
from collections.abc import Generator
from typing import NamedTuple

TLS_PREAMBLE = b"\x16TLS\n"
"""`tls` sends it in place of a handshake."""

_METHOD_PREFIX = re.compile(rb"[A-Za-z][A-Za-z_-]*(?: |\Z)|\Z")
_REQUEST_LINE = re.compile(r"(\S+) (\S+) HTTP/1\.[01]")


class ProtocolError(OSError):
    def __init__(self, reason: str) -> None:
        super().__init__(errno.EPROTONOSUPPORT, f"{reason}: a job's sockets support only HTTP/1.1 requests")


class RequestHead(NamedTuple):
    is_secure: bool
    method: str
    target: str
    headers: list[tuple[str, str]]
    """The names are lowercase."""
    body_length: int | None
    """None for a chunked body."""


class RequestParser:
    def __init__(self) -> None:
        self.head: RequestHead | None = None
        self.body = bytearray()
        """The decoded bytes that the caller has not removed yet."""
        self.is_complete = False
        self._input = bytearray()
        self._steps = self._parse_request()

    def feed_bytes(self, data: bytes) -> None:
        self._input += data
        next(self._steps, None)
        if self.is_complete and self._input:
            raise ProtocolError("the client sent data after the end of its request")

    def _read_line(self) -> Generator[None, None, str]:
        while (end := self._input.find(b"\r\n")) < 0:
            yield
        line = self._input[:end].decode("latin-1")
        del self._input[: end + 2]
        return line

    def _read_body(self, length: int) -> Generator[None, None, None]:
        while length:
            while not self._input:
                yield
            data = self._input[:length]
            del self._input[:length]
            self.body += data
            length -= len(data)

    def _read_head(self) -> Generator[None, None, RequestHead]:
        while not self._input:
            yield
        is_secure = self._input.startswith(TLS_PREAMBLE)
        del self._input[: len(TLS_PREAMBLE) * is_secure]
        while b"\n" not in self._input and _METHOD_PREFIX.match(self._input):
            yield
        request_line = _REQUEST_LINE.fullmatch((yield from self._read_line())) if b"\r\n" in self._input else None
        if not request_line:
            raise ProtocolError("the client uses another protocol")
        headers: list[tuple[str, str]] = []
        while line := (yield from self._read_line()):
            if line[0] in " \t" and headers:
                headers[-1] = (headers[-1][0], f"{headers[-1][1]} {line.strip()}")
            else:
                name, _, value = line.partition(":")
                headers.append((name.lower(), value.strip(" \t")))
        fields = dict(headers)
        is_chunked = "chunked" in fields.get("transfer-encoding", "").lower()
        body_length = None if is_chunked else _parse_length(fields.get("content-length", "0"), 10)
        return RequestHead(is_secure, request_line[1], request_line[2], headers, body_length)

    def _parse_request(self) -> Generator[None, None, None]:
        self.head = yield from self._read_head()
        if self.head.body_length is not None:
            yield from self._read_body(self.head.body_length)
        else:
            while length := _parse_length((yield from self._read_line()).partition(";")[0].strip(), 16):
                yield from self._read_body(length)
                yield from self._read_line()
            if (yield from self._read_line()):
                raise ProtocolError("the request has trailers, which the host cannot send")
        self.is_complete = True


def _parse_length(text: str, base: int) -> int:
    if not re.fullmatch("[0-9]+" if base == 10 else "[0-9a-fA-F]+", text):
        raise ProtocolError(f"the body length {text!r} is invalid")
    return int(text, base)
