import asyncio
import gzip
import threading
from decimal import Decimal
from functools import partial

import pytest

from wasmill import Fail, Job, Snooze, config, http, secret, sql
from wasmill.testing import Reply, Test


def charge(job):
    receipt = job.step("pay", lambda: http.post(config()["url"], {"key": secret("key")}).json())
    row_count = sql.execute_many("add", [{"n": row["n"]} for row in sql.query("read")])
    job.spawn("mail", receipt)
    job.progress(1, 2)
    job.sleep("payment delay", 60)
    return [job.attempt, job.tenant, row_count, [parent.result for parent in job.parents()]]


def test_fakes_keep_steps_and_commit_only_on_success():
    test = Test(
        tenant="acme",
        config={"url": "https://pay.test/"},
        secrets={"key": "k"},
        parents=["first", "second"],
        http=lambda _: Reply(body='"paid"'),
        sql=lambda name, _: [{"n": 1}, {"n": 2}] if name == "read" else [],
    )
    with pytest.raises(Snooze):
        test.run(charge)
    assert (test.children, test.writes, test.progress) == ([], [], (1, 2))
    for attempt in (2, 3):
        assert test.run(charge) == [attempt, "acme", 2, ["first", "second"]]
        assert (test.children, test.writes) == ([("mail", "paid")], [("add", {"n": 1}), ("add", {"n": 2})])
    assert [request.url for request in test.requests] == ["https://pay.test/"]


def test_a_sleep_runs_no_except_or_finally_block() -> None:
    events: list[str] = []

    def ship(job: Job[object]) -> None:
        try:
            job.sleep("zero delay", 0)
            job.sleep("shipping delay", 60)
            events.append("shipped")
        except BaseException:
            events.append("caught")
        finally:
            events.append("finalized")

    test = Test()
    with pytest.raises(Snooze):
        test.run(ship)
    assert events == []
    test.run(ship)
    assert events == ["shipped", "finalized"]


def test_numbers_keep_their_digits_and_fakes_run_on_the_tests_thread() -> None:
    row = {"id": 2**70, "amounts": [Decimal("12345678901234567.89"), 0.1], "1": None}
    test = Test(sql=lambda _, parameters: [{**parameters, "thread": threading.get_ident()}])
    result = test.run(lambda job: job.step("read", lambda: next(sql.query("read", **job.args))), row)
    assert result == {**row, "thread": threading.get_ident()}


def test_urls_are_normalized_and_responses_decoded() -> None:
    headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain; charset=iso-8859-1"}
    test = Test(http=lambda _: Reply(body=gzip.compress(b"Zo\xeb"), headers=headers))
    assert test.run(lambda _: http.get(" https://ada:pass@bücher.test/a b ").text()) == "Zoë"
    assert test.requests[0].url == "https://xn--bcher-kva.test/a%20b"
    assert test.requests[0].headers == {"authorization": "Basic YWRhOnBhc3M="}


def test_concurrent_async_steps_run_once() -> None:
    calls: list[int] = []

    async def double_number(number: int) -> int:
        await asyncio.sleep(0)
        calls.append(number)
        return number * 2

    async def double_all(job: Job[list[int]]) -> list[int]:
        return await asyncio.gather(*(job.step("double", partial(double_number, number)) for number in job.args))

    test = Test()
    assert [test.run(double_all, [1, 2]) for _ in range(2)] == [[2, 4], [2, 4]]
    assert calls == [1, 2]


def test_invalid_async_steps_fail() -> None:
    async def pass_lambda(job: Job[object]) -> None:
        await job.step("outer", lambda: asyncio.sleep(0))

    async def nest_steps(job: Job[object]) -> None:
        await job.step("outer", partial(nest_steps, job))

    with pytest.raises(Fail, match="is not `async`"):
        Test().run(pass_lambda)
    with pytest.raises(Fail, match="cannot nest"):
        Test().run(nest_steps)


def test_a_task_in_a_group_chooses_the_outcome() -> None:
    async def raise_snooze() -> None:
        raise Snooze(5)

    async def run_group(_job: Job[object]) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(raise_snooze())

    with pytest.raises(Snooze):
        Test().run(run_group)
