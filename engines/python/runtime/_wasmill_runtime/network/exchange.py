"""One HTTP request and its response. No method blocks, except that a new exchange waits for cancelled ones."""

import errno
import itertools
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import host
from ..operations import start_operation, wait_until

MAX_CHUNK_BYTES = 64 << 10
"""The host's limit for the payload of one operation."""

_ids = itertools.count(1)
_open_exchanges: set["Exchange"] = set()
_cancelled_exchanges: set["Exchange"] = set()


class ConnectError(ConnectionError):
    """The request did not reach the server."""


class ConnectRefusedError(ConnectError, ConnectionRefusedError):
    pass


class ResponseHead(NamedTuple):
    status: int
    status_text: str
    headers: list[tuple[str, str]]
    """Each character of a value is one byte."""
    may_redirect: bool


def _convert_error(message: str) -> OSError:
    if message == "connection refused":
        return ConnectRefusedError(errno.ECONNREFUSED, message)
    if message in ("HTTP request denied", "connection timeout") or "(Connect)" in message:
        return ConnectError(message)
    return ConnectionError(message)


def _close_exchanges() -> None:
    for exchange in list(_open_exchanges):
        exchange.close("the request belongs to an earlier job")
    _cancelled_exchanges.clear()


class Exchange:
    def __init__(self, method: str, url: str, headers: list[tuple[str, str]], body: bytes | None) -> None:
        """`body` has at most `MAX_CHUNK_BYTES`. If it is None, `write_chunk` and `end_body` send the body."""
        host.require_job("sends an HTTP request")
        # The host counts a closed exchange as open until its operations have completed.
        wait_until(lambda: not _cancelled_exchanges, None)
        self.head: ResponseHead | None = None
        self.error: OSError | None = None
        self._id = next(_ids)
        self._operation_count = 0
        self._unsent_chunks: deque[bytes] = deque()
        self._accepts_chunks = body is None
        self._is_writing = self._is_reading = False
        self._received_chunk: bytes | None = None
        _open_exchanges.add(self)
        host.cleanup_functions[_close_exchanges] = None
        request = {"exchange": self._id, "method": method, "url": url, "headers": headers, "streams_body": body is None}
        self._start_operation({"http_send": request}, body or b"", self._receive_head)

    def _start_operation(self, request: object, payload: bytes, receive: Callable[..., None]) -> None:
        def complete_operation(value: Any, data: bytes, error: str | None) -> None:
            self._operation_count -= 1
            if self in _open_exchanges:
                receive(value, data, error)
            elif not self._operation_count:
                _cancelled_exchanges.discard(self)

        start_operation(request, payload, complete_operation)
        self._operation_count += 1

    def _receive_head(self, value: Any, _data: bytes, error: str | None) -> None:
        if error is None:
            self.head = ResponseHead(**value)
        else:
            self.close(error)

    def has_response(self) -> bool:
        return bool(self.head or self.error)

    def is_writable(self) -> bool:
        """A server that has responded may never read the rest of the body."""
        return not self._unsent_chunks or self.has_response()

    def write_chunk(self, data: bytes) -> None:
        if self._accepts_chunks:
            self._unsent_chunks += (
                data[start : start + MAX_CHUNK_BYTES] for start in range(0, len(data), MAX_CHUNK_BYTES)
            )
            self._send_next_chunk()

    def end_body(self) -> None:
        if self._accepts_chunks:
            self._unsent_chunks.append(b"")
            self._accepts_chunks = False
            self._send_next_chunk()

    def _send_next_chunk(self) -> None:
        if self._unsent_chunks and not self._is_writing:
            self._is_writing = True
            self._start_operation({"http_write": self._id}, self._unsent_chunks.popleft(), self._finish_write)

    def _finish_write(self, _value: None, _data: bytes, error: str | None) -> None:
        self._is_writing = False
        if error is not None:
            # The server or the host has ended the request early, and the response has the cause.
            self._accepts_chunks = False
            self._unsent_chunks.clear()
        self._send_next_chunk()

    def poll_chunk(self) -> bool:
        """Requests the next chunk of the response's body, and returns whether `take_chunk` can be called."""
        if self._received_chunk is not None or self.error:
            return True
        if self.head and not self._is_reading:
            self._is_reading = True
            self._start_operation({"http_read": self._id}, b"", self._receive_chunk)
        return False

    def _receive_chunk(self, _value: None, data: bytes, error: str | None) -> None:
        self._is_reading = False
        if error is not None:
            self.close(error)
            return
        self._received_chunk = data
        if not data:
            self.close()

    def take_chunk(self, max_bytes: int) -> bytes:
        """Returns no bytes at the end of the body."""
        chunk = self._received_chunk
        if chunk is None:
            raise self.error or BlockingIOError(errno.EAGAIN, "no chunk is available")
        if chunk:
            self._received_chunk = chunk[max_bytes:] or None
        return chunk[:max_bytes]

    def close(self, message: str = "the request is closed") -> None:
        """Later reads fail with `message`, unless the body is complete."""
        if self in _open_exchanges:
            _open_exchanges.remove(self)
            self.error, self._accepts_chunks = _convert_error(message), False
            self._unsent_chunks.clear()
            if self._operation_count:
                _cancelled_exchanges.add(self)
            host.send_request({"http_close": self._id})
