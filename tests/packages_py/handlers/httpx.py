# /// script
# dependencies = ["httpx==0.29.0"]
# ///

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import httpx

from wasmill import Job, handler


async def generate_chunks() -> AsyncIterator[bytes]:
    for _ in range(3):
        yield b"a" * 100_000


@handler
async def call_api(job: Job[Any]) -> dict[str, object]:
    origin = job.args["origin"]
    with httpx.Client(base_url=origin, follow_redirects=True) as client:
        result: dict[str, object] = {
            "json": client.post("/echo", json={"name": "é"}).json(),
            "redirect": len(client.get("/status?code=307&location=/large").content),
        }
    async with httpx.AsyncClient(base_url=origin, timeout=30) as async_client:
        responses = await asyncio.gather(*(async_client.get("/barrier?count=10") for _ in range(10)))
        result["concurrent"] = [response.text for response in responses]
        result["streamed_upload"] = (await async_client.put("/echo", content=generate_chunks())).json()
        async with async_client.stream("GET", "/unfinished") as response:
            result["first_chunk"] = await anext(response.aiter_text())
        try:
            await async_client.get("/no-response", timeout=httpx.Timeout(30, read=0.05))
        except httpx.TimeoutException as error:
            result["timeout"] = type(error).__name__
        try:
            await async_client.get("/truncated")
        except httpx.TransportError:
            result["truncated"] = True
    return result
