import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ctypes import c_int64

import asyncpg
from measure import SLOTS, URL, Args, EnqueueBatch, Peer
from pgqueuer import AsyncpgDriver, AsyncpgPoolDriver, Job, Queries, QueueManager
from pgqueuer.domain.settings import Durability


@asynccontextmanager
async def open_producer() -> AsyncIterator[EnqueueBatch]:
    connection = await asyncpg.connect(URL)
    queries = Queries(AsyncpgDriver(connection))
    # The other levels use unlogged tables.
    await queries.install(durability=Durability.durable)
    if SLOTS:
        await queries.optimize_autovacuum()

    async def enqueue_batch(args: Args, job_count: int) -> None:
        payloads: list[bytes | None] = [json.dumps(args).encode() for _ in range(job_count)]
        await queries.enqueue(["noop"] * job_count, payloads, [0] * job_count)

    yield enqueue_batch
    await connection.close()


async def run_worker(handled_count: c_int64, stop_event: asyncio.Event) -> None:
    # Separate connections let the listener, the dequeue, the outcomes and the heartbeats run concurrently.
    pool = await asyncpg.create_pool(URL, min_size=3, max_size=4)
    manager = QueueManager(Queries(AsyncpgPoolDriver(pool)))
    manager.shutdown = stop_event

    @manager.entrypoint("noop")
    async def handle_job(job: Job) -> None:
        assert job.payload
        json.loads(job.payload)
        handled_count.value += 1

    if SLOTS:
        # Without a task limit, the dequeue query does not count the worker's running jobs.
        await manager.run(batch_size=SLOTS, max_concurrent_tasks=0)
    else:
        await manager.run()
    await pool.close()


PEER = Peer(open_producer, run_worker, "select count(*) from pgqueuer_log where status = 'successful'")
