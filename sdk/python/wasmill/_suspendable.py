"""Runs a handler under test on a separate thread, because only a blocked thread can skip `finally` blocks."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NoReturn


def _complete_future(future: Future[Any], function: Callable[[], object]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


class SuspendableCall:
    def __init__(self) -> None:
        self._outcome: Future[Any] = Future()
        self._callbacks: SimpleQueue[tuple[Future[Any], Callable[[], object]] | None] = SimpleQueue()
        self._outcome.add_done_callback(lambda _: self._callbacks.put(None))

    def run(self, function: Callable[[], object]) -> Any:
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(_complete_future, self._outcome, function), daemon=True).start()
        while callback := self._callbacks.get():
            _complete_future(*callback)
        return self._outcome.result()

    def call_on_test_thread(self, function: Callable[[], object]) -> Any:
        """Runs `function` on the thread that called `run`.

        A test's fakes may use objects that are bound to its thread, such as an SQLite connection.
        """
        future: Future[Any] = Future()
        self._callbacks.put((future, function))
        return future.result()

    def suspend(self, error: BaseException) -> NoReturn:
        """Makes `run` raise `error`, and never resumes the function."""
        self._outcome.set_exception(error)
        while True:
            threading.Event().wait()
