"""Replaces `select`, for the sockets of `sockets`."""

import errno
from collections.abc import Iterable
from typing import Any

from ..operations import wait_until
from .connection import Connection
from .sockets import _sockets_by_descriptor

error = OSError


def _pair_with_connections(files: Iterable[Any]) -> list[tuple[Any, Connection]]:
    pairs = []
    for file in files:
        descriptor = file if isinstance(file, int) else file.fileno()
        if not (socket := _sockets_by_descriptor.get(descriptor)):
            raise OSError(errno.EBADF, f"select() supports only sockets, and descriptor {descriptor} is not one")
        pairs.append((file, socket._get_connection()))
    return pairs


def _select_sockets(
    readers: Iterable[Any], writers: Iterable[Any], _others: Iterable[Any], timeout: float | None = None, /
) -> tuple[list[Any], list[Any], list[Any]]:
    reader_pairs, writer_pairs = _pair_with_connections(readers), _pair_with_connections(writers)
    readable: list[Any] = []
    writable: list[Any] = []

    def find_ready_sockets() -> bool:
        readable[:] = [file for file, connection in reader_pairs if connection.is_readable()]
        writable[:] = [file for file, connection in writer_pairs if connection.is_writable()]
        return bool(readable or writable)

    wait_until(find_ready_sockets, timeout)
    return readable, writable, []


# `selectors` makes it a class attribute, and expects it not to be bound.
select = staticmethod(_select_sockets)
