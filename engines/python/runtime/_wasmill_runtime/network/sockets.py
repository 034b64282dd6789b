"""Replaces `_socket`. The host resolves names and connects when it receives a request, so neither can fail here."""

import errno as _errno
import itertools as _itertools
import weakref as _weakref
from collections.abc import Callable as _Callable
from typing import Any as _Any
from typing import NoReturn as _NoReturn

from ..operations import wait_until as _wait_until
from .addresses import *  # noqa: F403
from .addresses import AF_INET, AF_INET6, SOCK_STREAM
from .connection import Connection as _Connection
from .request_parser import ProtocolError as _ProtocolError

error = OSError
timeout = TimeoutError
_default_timeout: float | None = None
# Above the descriptors of files.
_descriptors = _itertools.count(1 << 20)
_sockets_by_descriptor: _weakref.WeakValueDictionary[int, "socket"] = _weakref.WeakValueDictionary()


def getdefaulttimeout() -> float | None:
    return _default_timeout


def setdefaulttimeout(seconds: float | None) -> None:
    global _default_timeout
    _default_timeout = seconds


class socket:
    # `socket.socket` declares a slot for weak references, so this class cannot have one.
    __slots__ = ("_connection", "_descriptor", "_family", "_timeout")

    def __init__(self, family: int = AF_INET, type: int = SOCK_STREAM, proto: int = 0, fileno: int | None = None):
        self._connection: _Connection | None = None
        self._descriptor, self._family, self._timeout = -1, family, _default_timeout
        if family not in (AF_INET, AF_INET6) or type != SOCK_STREAM or fileno is not None:
            raise _ProtocolError("the socket is not a new TCP socket")
        self._descriptor = next(_descriptors)
        _sockets_by_descriptor[self._descriptor] = self

    family = property(lambda self: self._family)
    type = property(lambda self: SOCK_STREAM)
    proto = property(lambda self: 0)
    timeout = property(lambda self: self._timeout)

    def fileno(self) -> int:
        return self._descriptor

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, seconds: float | None) -> None:
        if seconds is not None and seconds < 0:
            raise ValueError("Timeout value out of range")
        self._timeout = seconds

    def getblocking(self) -> bool:
        return self._timeout != 0

    def setblocking(self, is_blocking: bool) -> None:
        self._timeout = None if is_blocking else 0.0

    def setsockopt(self, *_option: object) -> None:
        """The options of the real connection are the host's."""

    def getsockopt(self, *_option: object) -> int:
        return 0

    def connect(self, address: tuple[_Any, ...]) -> None:
        hostname = address[0] if isinstance(address[0], str) else address[0].decode()
        self._connection = _Connection(hostname if hostname.isascii() else hostname.encode("idna").decode(), address[1])

    def getpeername(self) -> tuple[str, int]:
        return self._get_connection().address

    def getsockname(self) -> tuple[str, int]:
        return ("0.0.0.0", 0)

    def bind(self, *_arguments: object) -> _NoReturn:
        raise _ProtocolError("a socket cannot have a local address or accept connections")

    listen = _accept = bind

    def connect_ex(self, _address: object) -> _NoReturn:
        raise _ProtocolError("a socket cannot test whether a port is open")

    def _get_connection(self) -> _Connection:
        if not self._connection:
            raise OSError(_errno.EBADF if self._descriptor < 0 else _errno.ENOTCONN, "the socket is not connected")
        return self._connection

    def _wait_for(self, is_ready: _Callable[[], bool]) -> None:
        if self._timeout == 0 and not is_ready():
            raise BlockingIOError(_errno.EAGAIN, "the socket is not ready")
        if not _wait_until(is_ready, self._timeout):
            raise TimeoutError("timed out")

    def send(self, data: _Any, _flags: int = 0) -> int:
        connection, chunk = self._get_connection(), bytes(memoryview(data))
        self._wait_for(connection.is_writable)
        connection.write_bytes(chunk)
        return len(chunk)

    def sendall(self, data: _Any, _flags: int = 0) -> None:
        self.send(data)

    def recv(self, max_bytes: int, flags: int = 0) -> bytes:
        if flags:
            raise _ProtocolError(f"recv() has the flags {flags}")
        connection = self._get_connection()
        if self._timeout != 0:
            connection.require_request()
        self._wait_for(connection.is_readable)
        return connection.read_bytes(max_bytes)

    def recv_into(self, buffer: _Any, max_bytes: int = 0, flags: int = 0) -> int:
        view = memoryview(buffer).cast("B")
        data = self.recv(max_bytes or len(view), flags)
        view[: len(data)] = data
        return len(data)

    def shutdown(self, direction: int) -> None:
        if direction != SHUT_WR:  # noqa: F405
            self._get_connection().close()

    def close(self) -> None:
        connection, self._connection, self._descriptor = self._connection, None, -1
        if connection:
            connection.close()

    def __del__(self) -> None:
        if connection := getattr(self, "_connection", None):
            connection.close()


SocketType = socket
