"""The `@handler` decorator, and the exceptions that end an attempt."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from ._json import Encoder

Duration = float | timedelta
"""Seconds, or a `timedelta`."""

Handler = TypeVar("Handler", bound=Callable[..., object])
registered_handlers: list[Callable[..., object]] = []
encode_json = Encoder().encode


def to_milliseconds(duration: Duration) -> int:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return round(min(max(seconds, 0), 1e12) * 1000)


class Retry(Exception):
    """Retries the job, and counts toward `max_attempts`. If `after` is None, the host applies its backoff."""

    def __init__(self, message: str, after: Duration | None = None) -> None:
        super().__init__(message)
        self.delay_ms = None if after is None else to_milliseconds(after)


class Fail(Exception):
    """Fails the job without a retry."""


class Snooze(BaseException):
    """Runs the job again after `span`, and does not count toward `max_attempts`.

    `except Exception` does not catch it.
    """

    def __init__(self, span: Duration) -> None:
        super().__init__(span)
        self.delay_ms = to_milliseconds(span)


def handler(function: Handler) -> Handler:
    """Registers `function`, which takes one `Job` and may be `async`, as the plugin's entry point."""
    registered_handlers.append(function)
    return function


def run_awaitable(awaitable: Any) -> object:
    """Runs the coroutine of an `async` handler on a new event loop, and cancels the tasks that it leaves."""
    import asyncio

    async def await_result() -> object:
        return await awaitable

    try:
        return asyncio.run(await_result())
    except BaseExceptionGroup as group:
        # A `TaskGroup` wraps the exceptions of its tasks, including those that choose the attempt's outcome.
        outcomes, others = group.split((Fail, Retry, Snooze))
        if others:
            raise
        error: BaseException | None = outcomes
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error or group from None


def to_json(value: Any, description: str) -> str:
    """Raises `Fail`, with `description` in its message, if `value` is not serializable."""
    try:
        return encode_json(value)
    except (TypeError, ValueError) as error:
        raise Fail(f"{description} is not JSON: {error}") from None
