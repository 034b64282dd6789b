"""The event loop. Each case runs in its own `asyncio.run`, inside a synchronous handler."""

import asyncio
import contextvars
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from wasmill import Job, handler

REQUEST_ID: contextvars.ContextVar[int] = contextvars.ContextVar("request_id")


async def raise_error(error: Exception) -> None:
    await asyncio.sleep(0)
    raise error


async def gather_results() -> object:
    results = await asyncio.gather(asyncio.sleep(0.02, "a"), raise_error(KeyError("b")), return_exceptions=True)
    return [repr(result) for result in results]


async def overlap_sleeps() -> object:
    start = time.monotonic()
    await asyncio.gather(*(asyncio.sleep(0.1) for _ in range(200)))
    return 0.09 < time.monotonic() - start < 10


async def order_callbacks() -> object:
    events: list[str] = []
    loop = asyncio.get_running_loop()
    start = loop.time()
    loop.call_at(start + 0.02, events.append, "second timer")
    loop.call_at(start + 0.01, events.append, "first timer")
    loop.call_later(0.01, events.append, "cancelled").cancel()
    loop.call_soon_threadsafe(events.append, "soon")
    await asyncio.sleep(0.03)
    return events


async def fail_task_group() -> object:
    try:
        async with asyncio.TaskGroup() as group:
            sibling = group.create_task(asyncio.sleep(60))
            group.create_task(raise_error(ValueError("invalid")))
    except* ValueError as errors:
        messages = [str(error) for error in errors.exceptions]
    return [messages, sibling.cancelled()]


async def expire_timeouts() -> object:
    events = []
    try:
        async with asyncio.timeout(0.01):
            await asyncio.Event().wait()
    except TimeoutError:
        events.append("timeout")
    try:
        await asyncio.wait_for(asyncio.sleep(60), 0.01)
    except TimeoutError:
        events.append("wait_for")
    tasks = [asyncio.create_task(asyncio.sleep(delay)) for delay in (0, 60)]
    return [events, [len(group) for group in await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)]]


async def use_queue_and_locks() -> object:
    queue: asyncio.Queue[int] = asyncio.Queue(2)
    lock, semaphore, events = asyncio.Lock(), asyncio.Semaphore(2), []

    async def consume_items(name: str) -> None:
        while True:
            item = await queue.get()
            async with semaphore, lock:
                await asyncio.sleep(0)
                events.append(f"{name}{item}")
            queue.task_done()

    consumers = [asyncio.create_task(consume_items(name)) for name in "ab"]
    for item in range(6):
        await queue.put(item)
    await queue.join()
    return [sorted(event[1] for event in events), [consumer.cancel() for consumer in consumers]]


async def run_blocking_functions() -> object:
    REQUEST_ID.set(7)
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor() as executor:
        return [
            await asyncio.to_thread(REQUEST_ID.get),
            await asyncio.to_thread(asyncio.run, asyncio.sleep(0, "nested loop")),
            await loop.run_in_executor(executor, pow, 2, 10),
            repr((await asyncio.gather(loop.run_in_executor(None, int, "a"), return_exceptions=True))[0]),
        ]


async def iterate_generator() -> object:
    async def generate_numbers() -> AsyncIterator[int]:
        for number in range(3):
            yield await asyncio.sleep(0.001, number)

    return [number async for number in generate_numbers()]


@handler
def run_cases(_job: Job[Any]) -> dict[str, object]:
    cases = [gather_results, overlap_sleeps, order_callbacks, fail_task_group, expire_timeouts]
    cases += [use_queue_and_locks, run_blocking_functions, iterate_generator]
    return {case.__name__: asyncio.run(case()) for case in cases}
