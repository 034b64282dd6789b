from typing import TypedDict

from wasmill import Job, handler


class Args(TypedDict):
    name: str


@handler
def hello(job: Job[Args]) -> str:
    return f"Hello, {job.args['name']}!"
