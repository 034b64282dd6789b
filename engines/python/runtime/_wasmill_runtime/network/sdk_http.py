"""Sends the requests of `wasmill.http`."""

import io
import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urljoin, urlsplit

from wasmill.http import Error, _resolve_url

from ..operations import wait_until
from .exchange import MAX_CHUNK_BYTES, Exchange, ResponseHead

_MAX_REDIRECTS = 10
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# The host would drop these.
_FORBIDDEN_HEADERS = {"connection", "host", "http2-settings", "keep-alive", "transfer-encoding", "upgrade"} | {
    f"proxy-{name}" for name in ("authenticate", "authorization", "connection")
}


class _Body(io.RawIOBase):
    def __init__(self, exchange: Exchange, timeout: float | None) -> None:
        self._exchange, self._timeout = exchange, timeout

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not wait_until(self._exchange.poll_chunk, self._timeout):
            self._exchange.close("connection read timeout")
        try:
            data = self._exchange.take_chunk(len(buffer))
        except OSError as error:
            raise Error(f"cannot read the response body: {error}") from None
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._exchange.close()
        super().close()


def _get_origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _validate_request(method: str, url: str, headers: Mapping[str, str]) -> None:
    _get_origin(url)
    if not _TOKEN.fullmatch(method):
        raise ValueError(f"the request's method {method!r} is invalid")
    for name, value in headers.items():
        if name in _FORBIDDEN_HEADERS or not _TOKEN.fullmatch(name) or _CONTROL_CHARACTER.search(value):
            raise ValueError(f"the request's header {name!r} is reserved or invalid")


def _send_request(
    method: str, url: str, headers: Mapping[str, str], chunks: Iterable[bytes], timeout: float | None
) -> tuple[Exchange, ResponseHead]:
    _validate_request(method, url, headers)
    body = b"".join(chunks) if isinstance(chunks, list | tuple) and sum(map(len, chunks)) <= MAX_CHUNK_BYTES else None
    exchange = Exchange(
        method, url, [(name, value.encode().decode("latin-1")) for name, value in headers.items()], body
    )
    try:
        for chunk in chunks if body is None else ():
            exchange.write_chunk(bytes(chunk))
            if not wait_until(exchange.is_writable, timeout):
                exchange.close("connection write timeout")
            if exchange.error:
                break
        exchange.end_body()
        if not wait_until(exchange.has_response, timeout):
            exchange.close("HTTP response timeout")
        if not exchange.head:
            raise Error(f"the request failed: {exchange.error and exchange.error.args[-1]}")
    except BaseException:
        exchange.close()
        raise
    return exchange, exchange.head


def _resolve_redirect(url: str, location: str, headers: dict[str, str]) -> str:
    """Returns the next URL, and updates the credentials in `headers` for it."""
    credentials: dict[str, str] = {}
    try:
        next_url = _resolve_url(urljoin(url, location), credentials)
        if _get_origin(next_url) != _get_origin(url):
            headers.pop("authorization", None)
            headers.pop("cookie", None)
    except ValueError as error:
        raise Error(f"the request failed: its redirect is invalid: {error}") from None
    headers.pop("content-length", None)
    headers.update(credentials)
    return next_url


def send_with_redirects(
    method: str, url: str, headers: dict[str, str], chunks: Iterable[bytes], timeout_ms: int | None
) -> tuple[int, dict[str, str], io.RawIOBase]:
    timeout = None if timeout_ms is None else timeout_ms / 1000
    for redirect_count in itertools.count():
        exchange, head = _send_request(method, url, headers, chunks, timeout)
        location = next((value for name, value in head.headers if name == "location" and value.isascii()), None)
        if location is None or not (head.may_redirect and method in ("GET", "HEAD") and 300 <= head.status < 400):
            break
        exchange.close()
        if redirect_count == _MAX_REDIRECTS:
            raise Error(f"the request failed: it has over {_MAX_REDIRECTS} redirects")
        url, chunks = _resolve_redirect(url, location, headers), ()
    response_headers: dict[str, str] = {}
    for name, value in head.headers:
        text = value.encode("latin-1").decode(errors="replace")
        response_headers[name] = f"{response_headers[name]}, {text}" if name in response_headers else text
    return head.status, response_headers, _Body(exchange, timeout)
