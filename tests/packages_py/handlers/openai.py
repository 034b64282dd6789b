# /// script
# dependencies = ["openai==3.79.0"]
# ///

from typing import Any

from openai import AsyncOpenAI, OpenAI

from wasmill import Job, handler


@handler
async def complete_chat(job: Job[Any]) -> dict[str, object]:
    options = {"api_key": "key", "base_url": f"{job.args['origin']}/openai"}
    request = {"model": "model", "messages": [{"role": "user", "content": "two words"}]}
    completion = OpenAI(**options).chat.completions.create(**request)
    async with AsyncOpenAI(**options) as client:
        stream = await client.chat.completions.create(**request, stream=True)
        words = [chunk.choices[0].delta.content async for chunk in stream]
    return {"content": completion.choices[0].message.content, "words": words}
