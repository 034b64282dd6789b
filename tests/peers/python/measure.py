"""What the Python peer drivers share: arguments, the worker processes and the `drain` mode."""

import asyncio
import base64
import json
import math
import multiprocessing
import os
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from ctypes import c_int64
from dataclasses import dataclass
from multiprocessing.connection import Connection

import asyncpg
import uvloop

PEER_NAME, URL = sys.argv[1:3]
AMOUNT, SLOTS, PAD_BYTES = map(int, sys.argv[4:])
BATCH_SIZE = min(5000, math.ceil(10e6 / max(PAD_BYTES, 1)))
TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.005

Args = dict[str, int | str]
EnqueueBatch = Callable[[Args, int], Awaitable[object]]


@dataclass(frozen=True)
class Peer:
    # Installs the schema, and yields a function that enqueues a number of jobs with the same args.
    open_producer: Callable[[], AbstractAsyncContextManager[EnqueueBatch]]
    # Increments the counter for each job. Once the event is set, it commits every outcome and returns.
    run_worker: Callable[[c_int64, asyncio.Event], Awaitable[None]]
    succeeded_count_query: str


async def serve_parent(peer: Peer, pipe: Connection, handled_count: c_int64) -> None:
    pipe.send("ready")
    pipe.recv()
    stop_event = asyncio.Event()
    loop = asyncio.get_running_loop()

    def request_stop() -> None:
        loop.remove_reader(pipe.fileno())
        stop_event.set()

    # The pipe also becomes readable if the parent exits.
    loop.add_reader(pipe.fileno(), request_stop)
    await peer.run_worker(handled_count, stop_event)
    pipe.send("stopped")


def run_child(peer: Peer, pipe: Connection, handled_count: c_int64) -> None:
    uvloop.run(serve_parent(peer, pipe, handled_count))


class WorkerProcess:
    def __init__(self, peer: Peer) -> None:
        # Unlike fork, spawn does not leak the parent's pipe ends into the child.
        context = multiprocessing.get_context("spawn")
        self.handled_count = context.RawValue(c_int64)
        self.pipe, child_pipe = context.Pipe()
        self.process = context.Process(target=run_child, args=(peer, child_pipe, self.handled_count), daemon=True)
        self.process.start()
        child_pipe.close()

    def wait_for_reply(self) -> None:
        try:
            self.pipe.recv()
        except (EOFError, ConnectionResetError):
            self.process.join()
            sys.exit(f"worker process {self.process.pid} exited early with code {self.process.exitcode}")


async def measure_enqueue_rate(peer: Peer) -> float:
    args: Args = {"n": 0}
    if PAD_BYTES:
        args["pad"] = base64.b64encode(os.urandom(PAD_BYTES * 3 // 4)).decode()
    async with peer.open_producer() as enqueue_batch:
        started_at = time.perf_counter()
        for enqueued_count in range(0, AMOUNT, BATCH_SIZE):
            await enqueue_batch(args, min(BATCH_SIZE, AMOUNT - enqueued_count))
        return AMOUNT / (time.perf_counter() - started_at)


def measure_drain_seconds(workers: list[WorkerProcess]) -> float:
    started_at = time.perf_counter()
    for worker in workers:
        worker.pipe.send("start")
    while sum_handled_counts(workers) < AMOUNT and time.perf_counter() - started_at < TIMEOUT_SECONDS:
        time.sleep(POLL_INTERVAL_SECONDS)
        for worker in workers:
            if worker.pipe.poll():
                worker.wait_for_reply()
                sys.exit(f"worker process {worker.process.pid} stopped before the stop request")
    for worker in workers:
        worker.pipe.send("stop")
    for worker in workers:
        worker.wait_for_reply()
    return time.perf_counter() - started_at


def sum_handled_counts(workers: list[WorkerProcess]) -> int:
    return sum(worker.handled_count.value for worker in workers)


async def fetch_value(query: str) -> object:
    connection = await asyncpg.connect(URL)
    try:
        return await connection.fetchval(query)
    finally:
        await connection.close()


def measure_drain(peer: Peer) -> None:
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = [WorkerProcess(peer) for _ in range(core_count)]
    # The children have loaded their modules before either clock starts.
    for worker in workers:
        worker.wait_for_reply()
    enqueued_per_s = uvloop.run(measure_enqueue_rate(peer))
    uvloop.run(fetch_value("vacuum analyze"))
    elapsed_seconds = measure_drain_seconds(workers)
    handled_count = sum_handled_counts(workers)
    succeeded_count = uvloop.run(fetch_value(peer.succeeded_count_query))
    if succeeded_count != handled_count:
        sys.exit(f"the handler ran {handled_count} times, but {succeeded_count} successful outcomes were committed")
    jobs_per_s = handled_count / elapsed_seconds
    print(json.dumps({"enqueued_per_s": enqueued_per_s, "jobs_per_s": jobs_per_s, "handled": handled_count}))
