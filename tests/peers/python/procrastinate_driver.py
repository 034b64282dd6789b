import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ctypes import c_int64

from measure import AMOUNT, SLOTS, URL, EnqueueBatch, Peer
from procrastinate import App, PsycopgConnector
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool


async def enable_autocommit(connection: AsyncConnection) -> None:
    # Procrastinate's listener fails if `autocommit` is in the pool's `kwargs`.
    await connection.set_autocommit(True)


@asynccontextmanager
async def open_app() -> AsyncIterator[App]:
    app = App(connector=PsycopgConnector(conninfo=URL))
    if not SLOTS:
        async with app.open_async():
            yield app
        return
    # The default pool adds three round trips to each query: a connection check, BEGIN and COMMIT.
    async with AsyncConnectionPool(URL, configure=enable_autocommit, open=False) as pool, app.open_async(pool):
        yield app


@asynccontextmanager
async def open_producer() -> AsyncIterator[EnqueueBatch]:
    async with open_app() as app:
        await app.schema_manager.apply_schema_async()
        deferrer = app.configure_task("noop")
        yield lambda args, job_count: deferrer.batch_defer_async(*[args] * job_count)


async def run_worker(handled_count: c_int64, stop_event: asyncio.Event) -> None:
    async with open_app() as app:
        # Procrastinate parses the args into keyword arguments.
        @app.task(name="noop")
        async def handle_job(n: int, pad: str = "") -> None:
            handled_count.value += 1

        # Deleting a job costs less than updating it and inserting an event.
        worker = asyncio.create_task(
            app.run_worker_async(concurrency=SLOTS, delete_jobs="successful") if SLOTS else app.run_worker_async()
        )
        # Cancellation is the documented graceful shutdown.
        stop_task = asyncio.create_task(stop_event.wait())
        stop_task.add_done_callback(lambda _: worker.cancel())
        with suppress(asyncio.CancelledError):
            await worker


PEER = Peer(
    open_producer, run_worker, f"select {AMOUNT} - count(*) from procrastinate_jobs where status <> 'succeeded'"
)
