"""Runs a handler without a host.

    from wasmill.testing import Test

    assert Test(tenant="acme").run(hello, {"name": "Ada"}) == "Hello, Ada!"

Each further `run` of one `Test` is the job's next attempt, which loads the saved steps.
When the handler sleeps, `run` raises `Snooze`, and, as on a host, no more of the handler's code runs.
"""

import gzip
import io
import json
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from ._host import host
from ._job import Job
from ._json import parse_json
from ._run import Snooze, encode_json, run_awaitable, to_json
from ._suspendable import SuspendableCall

# The host decodes more content codings than these, and also stacked codings.
_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {"gzip": gzip.decompress, "deflate": zlib.decompress}


class Request(NamedTuple):
    """A request that the handler sent to the HTTP fake."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes


class Reply(NamedTuple):
    """A response for the HTTP fake to return."""

    status: int = 200
    body: bytes | str = b""
    headers: Mapping[str, str] = {}


def _raise_missing_fake(*call: object) -> Any:
    raise AssertionError(f"this Test has no fake for the call {call}. Pass `http` or `sql` to Test()")


def _call_handler(handler: Callable[[Job[Any]], object], job: Job[Any]) -> object:
    result = handler(job)
    return run_awaitable(result) if hasattr(result, "__await__") else result


@dataclass
class Test:
    """A fake job that records its handler's effects."""

    id: int = 1
    attempt: int = 1
    tenant: str | None = None
    meta: object = None
    config: Mapping[str, object] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    folders: Mapping[str, Path] = field(default_factory=dict)
    parents: Sequence[object] = ()
    """The results of the job's parents."""
    http: Callable[[Request], Reply] = _raise_missing_fake
    sql: Callable[[str, dict[str, Any]], Sequence[object]] = _raise_missing_fake
    """Receives a statement's name and parameters, and returns its rows. Each write reports one affected row."""

    requests: list[Request] = field(default_factory=list, init=False)
    children: list[tuple[str, Any]] = field(default_factory=list, init=False)
    """The kind and args of each child that the last attempt committed."""
    writes: list[tuple[str, Any]] = field(default_factory=list, init=False)
    """The statement name and parameters of each write that the last attempt committed."""
    progress: tuple[int, int | None] | None = field(default=None, init=False)
    steps: dict[tuple[str, int], str] = field(default_factory=dict, init=False)

    __test__ = False

    def run(self, handler: Callable[[Job[Any]], object], args: object = None) -> Any:
        """Runs one attempt, and returns its result after a JSON round trip."""
        attempt = _Attempt(self)
        self.children, self.writes = [], []
        vars(host).update(attempt.build_interfaces())
        try:
            job = Job(parse_json(encode_json({} if args is None else args)))
            result = to_json(attempt.call.run(partial(_call_handler, handler, job)), "the result")
        finally:
            vars(host).clear()
            self.attempt += 1
        self.children, self.writes = attempt.children, attempt.writes
        return parse_json(result)


class _Attempt:
    def __init__(self, test: Test) -> None:
        self.test = test
        self.call = SuspendableCall()
        self.children: list[tuple[str, Any]] = []
        self.writes: list[tuple[str, Any]] = []
        self.cursors: list[list[str]] = []
        self.completed_step_counts: Counter[str] = Counter()
        self.open_step: str | None = None

    def build_interfaces(self) -> dict[str, object]:
        test = self.test
        parents = [
            SimpleNamespace(id=id, state="succeeded", output=encode_json(result))
            for id, result in enumerate(test.parents, 1)
        ]
        context = SimpleNamespace(
            id=lambda: test.id,
            attempt=lambda: test.attempt,
            tenant=lambda: test.tenant,
            deadline=lambda: (time.time() + 300) * 1000,
            idempotency_key=lambda: f"test-{test.id}",
            meta=lambda: encode_json(test.meta),
        )
        return {
            "context": context,
            "parents": SimpleNamespace(page=lambda after: parents[after:]),
            "config": SimpleNamespace(get=lambda: json.dumps(test.config)),
            "secrets": SimpleNamespace(get=test.secrets.__getitem__),
            "files": SimpleNamespace(folder=test.folders.__getitem__),
        } | dict.fromkeys(["steps", "children", "sql", "http"], self)

    def begin(self, name: str) -> str | None:
        assert self.open_step is None, "steps cannot nest"
        saved = self.test.steps.get((name, self.completed_step_counts[name]))
        self.completed_step_counts[name] += saved is not None
        self.open_step = name if saved is None else None
        return saved

    def finish(self, value: str | None) -> None:
        name, self.open_step = self.open_step, None
        if name is not None and value is not None:
            self.test.steps[name, self.completed_step_counts[name]] = value
            self.completed_step_counts[name] += 1

    def sleep(self, name: str, ms: int) -> int:
        has_elapsed = self.begin(name) is not None
        self.finish("0")
        return 0 if has_elapsed or ms == 0 else self.call.suspend(Snooze(ms / 1000))

    def progress(self, done: int, total: int | None) -> None:
        self.test.progress = (done, total)

    def spawn(self, kind: str, args: str, _options: str) -> int:
        assert self.open_step is None, "a child job cannot be spawned inside a step"
        self.children.append((kind, parse_json(args)))
        return len(self.children) - 1

    def execute(self, statement: str, items: list[str]) -> int:
        assert self.open_step is None, "an SQL write cannot be inside a step"
        writes = [(statement, parse_json(item)) for item in items]
        for write in writes:
            self.call.call_on_test_thread(partial(self.test.sql, *write))
        self.writes += writes
        return len(writes)

    def query(self, statement: str, parameters: str) -> int:
        rows = self.call.call_on_test_thread(lambda: list(self.test.sql(statement, parse_json(parameters))))
        self.cursors.append([encode_json(row) for row in rows])
        return len(self.cursors) - 1

    def fetch(self, cursor: int) -> list[str]:
        rows, self.cursors[cursor] = self.cursors[cursor], []
        return rows

    def close(self, cursor: int) -> None:
        self.fetch(cursor)

    def send(
        self, method: str, url: str, headers: Mapping[str, str], body: Iterable[bytes], _timeout: int | None
    ) -> tuple[int, Mapping[str, str], io.BytesIO]:
        self.test.requests.append(Request(method, url, headers, b"".join(body)))
        status, content, response_headers = self.call.call_on_test_thread(
            partial(self.test.http, self.test.requests[-1])
        )
        content = content.encode() if isinstance(content, str) else content
        response_headers = {name.lower(): value for name, value in response_headers.items()}
        if content and (decompress := _DECOMPRESSORS.get(response_headers.get("content-encoding", "").lower())):
            content = decompress(content)
            response_headers = {
                name: response_headers[name]
                for name in response_headers.keys() - {"content-encoding", "content-length"}
            }
        return status, response_headers, io.BytesIO(content)
