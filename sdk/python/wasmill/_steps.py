"""Runs the function of a step, unless an earlier attempt saved its value."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from ._host import host
from ._json import parse_json
from ._run import Fail, to_json

# `inspect.CO_COROUTINE`. That module is slow to import.
_COROUTINE_FLAG = 0x80
_open_step_name: ContextVar[str | None] = ContextVar("open_step_name", default=None)
# The event loop that ran the last async step, and its lock.
_loop_and_lock: tuple[object, Any] = (None, None)


def is_async_function(function: object) -> bool:
    while isinstance(function, partial):
        function = function.func
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return bool(code and code.co_flags & _COROUTINE_FLAG)


def run_step(name: str, work: Callable[[], Any]) -> Any:
    saved = host.steps.begin(name)
    if saved is None:
        try:
            value = work()
            if hasattr(value, "__await__"):
                getattr(value, "close", lambda: None)()
                # A later attempt does not call `work`, so it could not tell that the caller awaits the result.
                raise Fail(
                    f"the function of step {name!r} returns an awaitable, but is not `async`. "
                    "Pass an `async def` function, or a `functools.partial` of one"
                )
            saved = to_json(value, f"step {name!r}")
        finally:
            host.steps.finish(saved)
    return parse_json(saved)


def _get_step_lock() -> Any:
    """The host allows one open step."""
    global _loop_and_lock
    import asyncio

    if _loop_and_lock[0] is not asyncio.get_running_loop():
        _loop_and_lock = (asyncio.get_running_loop(), asyncio.Lock())
    return _loop_and_lock[1]


async def run_async_step(name: str, work: Callable[[], Awaitable[object]]) -> Any:
    lock = _get_step_lock()
    if lock.locked() and (outer_name := _open_step_name.get()):
        raise Fail(f"step {name!r} is inside step {outer_name!r}, and steps cannot nest")
    async with lock:
        saved = host.steps.begin(name)
        if saved is None:
            token = _open_step_name.set(name)
            try:
                saved = to_json(await work(), f"step {name!r}")
            finally:
                host.steps.finish(saved)
                _open_step_name.reset(token)
    return parse_json(saved)
