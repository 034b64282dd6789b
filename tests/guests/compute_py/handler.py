"""Returns the milliseconds that each kind of computation takes."""

import hashlib
import html
import json
import re
import time
from collections.abc import Callable

from wasmill import Job, handler


def measure_milliseconds(workload: Callable[[], object]) -> float:
    started_at = time.perf_counter()
    workload()
    return (time.perf_counter() - started_at) * 1000


@handler
def compute(job: Job[int]) -> dict[str, float]:
    records = [
        {"id": n, "name": f"User <{n}>", "email": f"user{n}@example.com", "score": n / 8} for n in range(job.args)
    ]
    text = json.dumps(records)
    workloads: dict[str, Callable[[], object]] = {
        "JSON": lambda: json.loads(json.dumps(records)),
        "regular expressions": lambda: re.findall(r"(\w+)@([\w.]+)", text),
        "templates": lambda: "".join(
            f'<tr id="{row["id"]}"><td>{html.escape(str(row["name"]))}<td>{row["score"]:.2f}' for row in records
        ),
        "hashing": lambda: hashlib.sha256(text.encode()).digest(),
    }
    return {name: measure_milliseconds(workload) for name, workload in workloads.items()}
