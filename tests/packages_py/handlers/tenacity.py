# /// script
# dependencies = ["tenacity==9.2.1"]
# ///

from typing import Any

import tenacity

from wasmill import Job, handler

with_retries = tenacity.retry(stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_random_exponential(0.001))


@handler
async def retry_calls(_job: Job[Any]) -> dict[str, object]:
    responses = [ConnectionError(), ConnectionError(), "ok"] * 2

    def pop_response() -> object:
        if isinstance(response := responses.pop(0), Exception):
            raise response
        return response

    async def await_response() -> object:
        return pop_response()

    return {"sync": with_retries(pop_response)(), "async": await with_retries(await_response)()}
