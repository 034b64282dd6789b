"""Waits for the host's asynchronous operations, which make progress only during a `wait` request."""

import time
from collections.abc import Callable
from typing import Any

from . import host

Callback = Callable[[Any, bytes, str | None], None]
"""Receives an operation's value, its bytes and its error message."""

_MAX_WAIT_SECONDS = 86_400
_callbacks: dict[int, Callback] = {}


class DeadlockError(RuntimeError):
    """A wait has no timeout, and no pending operation could end it."""


def start_operation(request: object, payload: bytes, callback: Callback) -> None:
    _callbacks[host.send_request(request, payload)] = callback
    host.cleanup_functions[_callbacks.clear] = None


def _dispatch_event(timeout: float | None) -> bool:
    """Completes at most one operation, and returns whether it did."""
    timeout_ms = None if timeout is None else int(min(timeout, _MAX_WAIT_SECONDS) * 1000 + 0.999)
    event, data = host.exchange_messages({"wait": {"timeout_ms": timeout_ms}})
    if event and (callback := _callbacks.pop(event["operation"], None)):
        callback(event.get("value"), data, event.get("error"))
    return bool(event)


def wait_until(condition: Callable[[], object], timeout: float | None) -> bool:
    """Returns False if `condition` is still false after `timeout` seconds."""
    deadline = None if timeout is None else time.monotonic() + timeout
    while not condition():
        remaining = None if deadline is None else max(deadline - time.monotonic(), 0)
        if not _callbacks and remaining is None:
            raise DeadlockError("the handler waits for an event that can never occur")
        # Operations are polled even after the deadline, so that a busy event loop cannot starve them.
        if not ((remaining != 0 or _callbacks) and _dispatch_event(remaining)) and remaining == 0:
            return False
    return True


def sleep(seconds: float, /) -> None:
    """Replaces `time.sleep`, so that operations that complete in the meantime reach their callbacks."""
    if not seconds >= 0:
        raise ValueError("sleep length must be non-negative")
    wait_until(lambda: False, seconds)
