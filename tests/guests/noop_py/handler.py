from typing import Any

from wasmill import Job, handler


@handler
def noop(job: Job[Any]) -> Any:
    return job.args["n"]
