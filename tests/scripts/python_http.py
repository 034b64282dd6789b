"""The standard library's HTTP clients, from an `async` handler."""

import asyncio
import http.client
import io
import json
import time
from collections.abc import Callable
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

from wasmill import Job, handler


def describe_error(function: Callable[[], object]) -> object:
    try:
        return function()
    except HTTPError as error:
        with error:
            return [error.code, error.reason]
    except TimeoutError:
        return "timeout"
    except (OSError, http.client.HTTPException):
        return "transport error"


def read_echo(request: Request) -> object:
    with urlopen(request) as response:
        echo = json.load(response)
    # The host adds an `accept` header if there is none.
    echo["headers"].pop("accept", None)
    return echo


def use_urllib(origin: str) -> dict[str, object]:
    echo_url, cookies = f"{origin}/echo", HTTPCookieProcessor()
    build_opener(cookies).open(f"{origin}/cookies").close()
    with urlopen(f"{origin}/status?code=302&location=/large") as redirected:
        redirect = [redirected.status, urlsplit(redirected.url).path, len(redirected.read())]
    with urlopen(f"{origin}/unfinished", timeout=1) as unfinished:
        partial_body = [unfinished.read(5).decode(), describe_error(unfinished.read)]
    return {
        "get": read_echo(Request(echo_url, headers={"x-custom": "é"})),
        "post": read_echo(Request(echo_url, b"a=1")),
        "large_post": read_echo(Request(echo_url, b"0123456789" * 50_000, method="PUT")),
        "chunked_post": read_echo(Request(echo_url, iter([b"first", b"x" * 100_000]))),
        "file_post": read_echo(Request(echo_url, io.BytesIO(b"file"))),
        "cookies": sorted(f"{cookie.name}={cookie.value}" for cookie in cookies.cookiejar),
        "redirect": redirect,
        "redirect_loop": describe_error(lambda: urlopen(f"{origin}/loop"))[0],
        "not_found": describe_error(lambda: urlopen(f"{origin}/status?code=404")),
        "no_response": describe_error(lambda: urlopen(f"{origin}/no-response", timeout=0.05)),
        "partial_body": partial_body,
        "truncated": describe_error(lambda: urlopen(f"{origin}/truncated").read()),
        "sequential": sum(urlopen(f"{origin}/status?code=200").status == 200 for _ in range(140)),
    }


def use_http_client(origin: str) -> list[object]:
    connection, results = http.client.HTTPConnection(urlsplit(origin).netloc), []
    for method, path in [("GET", "/cookies"), ("HEAD", "/large"), ("DELETE", "/status?code=204")]:
        connection.request(method, path)
        response = connection.getresponse()
        results.append([response.status, response.reason, response.getheader("x-custom"), len(response.read())])
    connection.request("POST", "/mirror", b"body", {"expect": "100-continue", "content-type": "text/plain"})
    results.append(connection.getresponse().read().decode())
    connection.close()
    return results


def overlap_requests(origin: str) -> list[str]:
    connections = [http.client.HTTPConnection(urlsplit(origin).netloc, timeout=30) for _ in range(20)]
    for connection in connections:
        connection.request("GET", f"/barrier?count={len(connections)}")
    # The responses arrive during this call.
    time.sleep(0.1)
    return [connection.getresponse().read().decode() for connection in connections]


@handler
async def run_cases(job: Job[Any]) -> dict[str, object]:
    cases = [use_urllib, use_http_client, overlap_requests]
    return {case.__name__: await asyncio.to_thread(case, job.args["origin"]) for case in cases}
