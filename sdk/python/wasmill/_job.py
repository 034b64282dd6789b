from collections.abc import Callable, Coroutine, Iterable, Iterator
from datetime import datetime, timezone
from typing import Any, Generic, NamedTuple, NewType, TypeVar, overload

from ._host import host
from ._json import parse_json
from ._run import Duration, to_json, to_milliseconds
from ._steps import is_async_function, run_async_step, run_step

Args = TypeVar("Args")
Value = TypeVar("Value")
Child = NewType("Child", int)
"""A handle to a child that this attempt spawned, for use in the `after` of a later `spawn`."""


class Parent(NamedTuple):
    """A job that this one was enqueued `after`."""

    id: int
    state: str
    result: Any


class Job(Generic[Args]):
    """The job that a handler is running."""

    __slots__ = ("args",)

    def __init__(self, args: Args) -> None:
        self.args = args

    @property
    def id(self) -> int:
        """The job's id, as `enqueue` returned it."""
        return int(host.context.id())

    @property
    def attempt(self) -> int:
        """The attempt number. It starts at 1, and includes attempts that were snoozed, released or lost."""
        return int(host.context.attempt())

    @property
    def tenant(self) -> str | None:
        """The tenant that the job was enqueued for."""
        tenant: str | None = host.context.tenant()
        return tenant

    @property
    def deadline(self) -> datetime:
        """The time at which this attempt times out."""
        return datetime.fromtimestamp(host.context.deadline() / 1000, timezone.utc)

    @property
    def idempotency_key(self) -> str:
        """A key that is the same for every attempt. Pass it to services that deduplicate requests."""
        return str(host.context.idempotency_key())

    @property
    def meta(self) -> Any:
        """The `meta` that the job was enqueued with, or None."""
        return parse_json(host.context.meta() or "null")

    @overload
    def step(self, name: str, work: Callable[[], Coroutine[Any, Any, Value]]) -> Coroutine[Any, Any, Value]: ...

    @overload
    def step(self, name: str, work: Callable[[], Value]) -> Value: ...

    def step(self, name: str, work: Callable[[], Any]) -> Any:
        """Runs `work` and saves its value as JSON, or returns the value that an earlier attempt saved under `name`.

        If `work` is an `async` function, await the result. Concurrent steps run one at a time.
        """
        return run_async_step(name, work) if is_async_function(work) else run_step(name, work)

    def sleep(self, name: str, span: Duration) -> None:
        """Ends the attempt inside this call, so no `except` or `finally` block runs and no `with` block exits.

        After `span`, the handler runs again from the start and this call returns, so put earlier side effects in steps.
        """
        host.steps.sleep(name, to_milliseconds(span))

    def progress(self, done: int, total: int | None = None) -> None:
        """Reports the job's progress. It does not block, so it may be called often."""
        host.steps.progress(max(0, int(done)), None if total is None else max(0, int(total)))

    def parents(self) -> Iterator[Parent]:
        """Iterates over the job's parents in id order, and fetches them lazily."""
        last_id = 0
        while page := host.parents.page(last_id):
            yield from (Parent(parent.id, parent.state, parse_json(parent.output or "null")) for parent in page)
            last_id = page[-1].id

    def spawn(
        self,
        kind: str,
        args: object,
        *,
        priority: int | None = None,
        delay: Duration | None = None,
        order_key: str | None = None,
        limit_key: str | None = None,
        after: Iterable[Child] = (),
        regardless: bool = False,
    ) -> Child:
        """Adds a job that is enqueued if this attempt succeeds. It requires `[children]` in the .toml."""
        options = {
            "priority": priority,
            "delay_ms": None if delay is None else to_milliseconds(delay),
            "order_key": order_key,
            "limit_key": limit_key,
            "after": list(after),
            "regardless": regardless,
        }
        return Child(host.children.spawn(kind, to_json(args, "a child's args"), to_json(options, "a child's options")))
