"""The peer of a socket: an HTTP/1.1 server for one request, which it passes to the host.

The host pools the real connections. Closing this one after each response means that no client keeps a connection, or
the event loop that it belongs to, for a later job.
"""

from ..host import require_job
from .exchange import MAX_CHUNK_BYTES, Exchange, ResponseHead
from .request_parser import ProtocolError, RequestHead, RequestParser

_HOP_BY_HOP_HEADERS = ("connection", "expect", "keep-alive", "transfer-encoding")
_REDIRECT_HEADERS = ("location", "uri")


def _encode_head(head: ResponseHead) -> bytes:
    lines = [f"HTTP/1.1 {head.status} {head.status_text}"]
    for name, value in head.headers:
        if name in _REDIRECT_HEADERS and 300 <= head.status < 400 and not head.may_redirect:
            # The grant forbids redirects, and every client follows one only by this header.
            lines.append(f"wasmill-{name}: {value}")
        elif name not in _HOP_BY_HOP_HEADERS:
            lines.append(f"{name}: {value}")
    return "\r\n".join([*lines, "connection: close", "", ""]).encode("latin-1")


class Connection:
    def __init__(self, hostname: str, port: int) -> None:
        require_job("sends an HTTP request")
        self.address = (hostname, port)
        self._parser = RequestParser()
        self._exchange: Exchange | None = None
        self._output = b""
        self._has_sent_continue = self._has_sent_head = False

    def write_bytes(self, data: bytes) -> None:
        parser = self._parser
        parser.feed_bytes(data)
        if not (head := parser.head):
            return
        if not self._exchange:
            if not self._has_sent_continue and ("expect", "100-continue") in head.headers:
                self._output, self._has_sent_continue = b"HTTP/1.1 100 Continue\r\n\r\n", True
            is_streamed = head.body_length is None or head.body_length > MAX_CHUNK_BYTES
            if not (is_streamed or parser.is_complete):
                return
            headers = [header for header in head.headers if header[0] not in _HOP_BY_HOP_HEADERS]
            body = None if is_streamed else bytes(parser.body)
            self._exchange = Exchange(head.method, self._build_url(head), headers, body)
        self._exchange.write_chunk(bytes(parser.body))
        parser.body.clear()
        if parser.is_complete:
            self._exchange.end_body()

    def _build_url(self, head: RequestHead) -> str:
        hostname, port = self.address
        hostname = f"[{hostname}]" if ":" in hostname else hostname
        fields = dict(head.headers)
        if not head.target.startswith("/"):
            raise ProtocolError("the client uses a proxy")
        if "upgrade" in fields:
            raise ProtocolError(f"the client requests an upgrade to {fields['upgrade']}")
        name = hostname.lower().rstrip(".")
        if fields.get("host", name).lower().removesuffix(f":{port}").rstrip(".") != name:
            raise OSError(f"the Host header {fields['host']!r} must match the URL, because the host sets it")
        return f"{'https' if head.is_secure else 'http'}://{hostname}:{port}{head.target}"

    def is_writable(self) -> bool:
        return not self._exchange or self._exchange.is_writable()

    def is_readable(self) -> bool:
        if self._output or not self._exchange:
            return bool(self._output)
        return self._exchange.poll_chunk() if self._has_sent_head else self._exchange.has_response()

    def require_request(self) -> None:
        """Call it before a blocking read, which would otherwise never return."""
        if not (self._exchange or self._output):
            raise ProtocolError("the client reads before it has sent a request")

    def read_bytes(self, max_bytes: int) -> bytes:
        """Call it only if `is_readable`."""
        if self._exchange and not self._output:
            if self._has_sent_head or not self._exchange.head:
                return self._exchange.take_chunk(max_bytes)
            self._output, self._has_sent_head = _encode_head(self._exchange.head), True
        data, self._output = self._output[:max_bytes], self._output[max_bytes:]
        return data

    def close(self) -> None:
        if self._exchange:
            self._exchange.close()
