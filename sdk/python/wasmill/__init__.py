"""Write a wasmill job handler as a single function.

    from wasmill import Job, handler

    @handler
    def hello(job: Job) -> str:
        return f"Hello, {job.args['name']}!"

An exception retries the job. Raise `Fail`, `Retry` or `Snooze` for a different outcome.
`wasmill.testing` runs a handler without a host.
"""

from ._job import Child, Job, Parent
from ._run import Fail, Retry, Snooze, handler
from ._settings import config, folder, secret

__all__ = ["Child", "Fail", "Job", "Parent", "Retry", "Snooze", "config", "folder", "handler", "secret"]
