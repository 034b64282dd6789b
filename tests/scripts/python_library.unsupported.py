"""What a job cannot do must raise a clear error. `import_module` avoids the check at load time."""

import asyncio
import ssl
from collections.abc import Callable
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from wasmill import Job, handler


async def wait_forever() -> None:
    await asyncio.Event().wait()


@handler
def run_cases(job: Job[Any]) -> int:
    sockets, origin = import_module("socket"), urlsplit(job.args["origin"])
    address, secure_url = (origin.hostname, origin.port), f"https://{origin.netloc}/"
    cases: list[tuple[Callable[[], object], str]] = [
        (lambda: import_module("threading").Thread(target=print).start(), "no threads"),
        (lambda: import_module("subprocess").run(["true"]), "does not support processes"),
        (lambda: import_module("smtplib").SMTP(*address), "only HTTP/1.1"),
        (lambda: sockets.create_connection(address).sendall(b"*1\r\n$4\r\nPING\r\n"), "only HTTP/1.1"),
        (lambda: sockets.socket(type=sockets.SOCK_DGRAM), "only HTTP/1.1"),
        (lambda: sockets.socket().bind(address), "only HTTP/1.1"),
        (lambda: sockets.gethostbyname("localhost"), "no DNS"),
        (lambda: urlopen(secure_url, context=ssl._create_unverified_context()), "disabling certificate verification"),
        (lambda: ssl.create_default_context().load_cert_chain("client.pem"), "client certificate"),
        (lambda: ssl.create_default_context(cafile="private.pem"), "custom certificate authority"),
        (lambda: urlopen(Request(origin.geturl(), headers={"host": "other.test"})), "Host header"),
        (lambda: asyncio.run(wait_forever()), "can never complete"),
        (lambda: import_module("ctypes"), "ctypes"),
    ]
    for index, (function, expected_text) in enumerate(cases):
        try:
            function()
        except Exception as error:
            assert expected_text in str(error), f"case {index} raised {error!r}, expected {expected_text!r}"
        else:
            raise AssertionError(f"case {index} raised nothing, expected {expected_text!r}")
    return len(cases)
