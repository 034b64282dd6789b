# /// script
# dependencies = ["requests==2.34.2"]
# ///

from collections.abc import Callable
from typing import Any

import requests

from wasmill import Job, handler

SESSION = requests.Session()


def get_error_type(function: Callable[[], object]) -> str | None:
    try:
        function()
    except requests.RequestException as error:
        return type(error).__name__
    return None


@handler
def call_api(job: Job[Any]) -> dict[str, object]:
    origin = job.args["origin"]
    SESSION.get(f"{origin}/cookies")
    redirected = SESSION.get(f"{origin}/status", params={"code": 302, "location": "/large"}, stream=True)
    upload = requests.post(f"{origin}/mirror", files={"file": ("a.txt", b"content")})
    return {
        "json": SESSION.post(f"{origin}/echo", json={"name": "é"}, auth=("ada", "password"), timeout=30).json(),
        "streamed_upload": requests.put(f"{origin}/echo", data=iter([b"a" * 100_000, b"b"])).json(),
        "multipart": b"content" in upload.content,
        "redirect": [len(redirected.history), sum(map(len, redirected.iter_content(4096)))],
        "status": get_error_type(requests.get(f"{origin}/status?code=503").raise_for_status),
        "timeout": get_error_type(lambda: requests.get(f"{origin}/no-response", timeout=(30, 0.05))),
        "truncated": get_error_type(lambda: requests.get(f"{origin}/truncated")),
        "redirect_loop": get_error_type(lambda: requests.get(f"{origin}/loop")),
    }
