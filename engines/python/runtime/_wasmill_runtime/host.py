"""Sends requests to the host. `host/sandbox/src/script/request.rs` defines them."""

import json
import sys
from collections.abc import Callable
from typing import Any

from _wasmill import call_host

from .tracebacks import format_call_stack

is_taking_snapshot = False
is_preloading = False
cleanup_functions: dict[Callable[[], None], None] = {}
"""An ordered set of functions that discard the current job's pending work."""


class JobRequired(BaseException):
    """Ends the preloading of a module. It is not an `Exception`, so that `except Exception` cannot hide it."""


def require_job(action: str) -> None:
    """Call it before an `action` whose result must differ between jobs, or must not be stored.

    If top-level code gets here, the host discards this instance, and runs the top-level code in every job instead.
    """
    global is_taking_snapshot
    if is_preloading:
        raise JobRequired(action)
    if is_taking_snapshot:
        is_taking_snapshot = False
        send_request({"defer": {"action": action, "stack": format_call_stack(sys._getframe())}})


def exchange_messages(request: object, payload: bytes = b"") -> tuple[Any, bytes]:
    """Returns the reply's JSON value, or None if it has none, and its bytes."""
    text, data = call_host(json.dumps(request), payload)
    return json.loads(text) if text else None, data


def send_request(request: object, payload: bytes = b"") -> Any:
    return exchange_messages(request, payload)[0]


def discard_pending_work() -> None:
    """Ensures that nothing continues in the next job of a reused instance."""
    while cleanup_functions:
        cleanup_functions.popitem()[0]()
