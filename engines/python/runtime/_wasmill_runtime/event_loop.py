"""The event loop of `asyncio`. Its selector waits for the host's operations."""

import asyncio
import contextlib
import selectors
import socket
import weakref
from asyncio.selector_events import BaseSelectorEventLoop
from collections.abc import Callable
from typing import Any

from . import host
from .operations import DeadlockError
from .tracebacks import APP_DIRECTORY

_open_loops: weakref.WeakSet["EventLoop"] = weakref.WeakSet()


def _discard_pending_tasks() -> None:
    for loop in list(_open_loops):
        loop.discard_tasks()


def _find_await_position(task: asyncio.Task[Any]) -> str | None:
    """Returns the innermost line of the app at which `task` is suspended."""
    position = None
    coroutine: Any = task.get_coro()
    while frame := getattr(coroutine, "cr_frame", None):
        if frame.f_code.co_filename.startswith(APP_DIRECTORY):
            position = f"{frame.f_code.co_filename.removeprefix(f'{APP_DIRECTORY}/')}, line {frame.f_lineno}"
        coroutine = coroutine.cr_await
    return position


class EventLoop(BaseSelectorEventLoop):
    _ready: Any
    _scheduled: Any

    def __init__(self, selector: selectors.BaseSelector | None = None) -> None:
        super().__init__(selector or selectors.SelectSelector())
        _open_loops.add(self)

    def _make_self_pipe(self) -> None:
        """No other thread or signal can wake the loop, so it needs no pipe."""

    _close_self_pipe = _write_to_self = _make_self_pipe

    def run_forever(self) -> None:
        host.cleanup_functions[_discard_pending_tasks] = None
        try:
            super().run_forever()
        except DeadlockError:
            positions = sorted(set(filter(None, map(_find_await_position, asyncio.all_tasks(self)))))
            raise RuntimeError(
                "the handler awaits something that can never complete, because no timer or HTTP request is pending. "
                f"Its tasks are suspended at: {'; '.join(positions) or 'no line of the plugin'}"
            ) from None

    def close(self) -> None:
        super().close()
        _open_loops.discard(self)

    def discard_tasks(self) -> None:
        """Ends the work that the job has left on a loop that it did not close."""
        for task in asyncio.all_tasks(self):
            task._log_destroy_pending = False  # type: ignore[attr-defined]
            task.cancel()
        self._ready.append(asyncio.Handle(self.stop, (), self))
        for timer in self._scheduled:
            timer.cancel()
        with contextlib.suppress(BaseException):
            super().run_forever()
        self._ready.clear()
        self._scheduled.clear()

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        return socket.getaddrinfo(host, port, **options)

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """Runs `func` in a callback of the loop, which blocks every task until it returns."""
        future = self.create_future()

        def run_function() -> None:
            if future.cancelled():
                return
            # As on another thread, `func` may run its own loop.
            asyncio._set_running_loop(None)
            try:
                future.set_result(executor.submit(func, *args).result() if executor else func(*args))
            except BaseException as error:
                future.set_exception(error)
            finally:
                asyncio._set_running_loop(self)

        self.call_soon(run_function)
        return future
