"""An HTTP client for the origins under `[http]` in the plugin's .toml.

    from wasmill import http

    user = http.get("https://api.example.com/users/7").raise_for_status().json()

Every status is returned as a `Response`. A request that gets no response raises `Error`.
"""

import base64
import codecs
import io
import json as _json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote_to_bytes, urlsplit, urlunsplit

from ._host import host
from ._run import Duration, to_json, to_milliseconds

_CHARSET_PATTERN = re.compile(r';\s*charset="?([^";\s]+)', re.IGNORECASE)
# The WHATWG Encoding Standard decodes these charsets as their supersets, and servers rely on that.
_CHARSET_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
}
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_URL_DELIMITERS = "%/:=&?~+!$,;'@()*[]"


class Error(OSError):
    """The request got no response, or `raise_for_status` found a status other than 2xx."""


class Response(io.BufferedReader):
    """A binary file object that streams the body. Header names are lowercase, and repeated headers are joined."""

    def __init__(self, status: int, headers: Mapping[str, str], body: io.RawIOBase) -> None:
        super().__init__(body, 64 << 10)
        self.status = status
        self.headers = {name.lower(): value for name, value in headers.items()}

    def text(self) -> str:
        """Decodes the body by its byte order mark, or else by the charset of `content-type`, or else as UTF-8."""
        return self._decode_body(self.read(), "strict")

    def _decode_body(self, body: bytes, errors: str) -> str:
        for mark, encoding in _BYTE_ORDER_MARKS.items():
            if body.startswith(mark):
                return body.decode(encoding, errors)
        charset = _CHARSET_PATTERN.search(self.headers.get("content-type", ""))
        try:
            encoding = codecs.lookup(charset[1] if charset else "utf-8").name
            return body.decode(_CHARSET_SUPERSETS.get(encoding, encoding), errors)
        except LookupError:
            return body.decode("utf-8", errors)

    def json(self) -> Any:
        """Decodes the body as `text` does, and parses it."""
        return _json.loads(self.text())

    def raise_for_status(self) -> "Response":
        """Raises `Error` unless the status is 2xx."""
        if not 200 <= self.status < 300:
            raise Error(f"HTTP {self.status}: {self._decode_body(self.read(300), 'replace')}")
        return self


def _resolve_url(url: str, headers: dict[str, str]) -> str:
    """Trims and percent-encodes `url`. Its credentials move to `headers`, since the host rejects them in a URL."""
    scheme, authority, path, query, _ = urlsplit(url.strip())
    credentials, _, address = authority.rpartition("@")
    if scheme not in ("http", "https") or not address:
        raise ValueError("the URL must start with http:// or https:// and a host")
    if credentials:
        user, _, password = credentials.partition(":")
        encoded = base64.b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
        headers.setdefault("authorization", f"Basic {encoded}")
    hostname, colon, port = address.partition(":")
    address = hostname.encode("idna").decode() + colon + port
    return urlunsplit((scheme, address, quote(path, _URL_DELIMITERS), quote(query, _URL_DELIMITERS), ""))


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | str | Iterable[bytes] | None = None,
    json: object = None,
    timeout: Duration | None = None,
) -> Response:
    """Sends a request. `body` is streamed if it is a binary file or another iterable of bytes."""
    request_headers = {name.lower(): value for name, value in (headers or {}).items()}
    url = _resolve_url(url, request_headers)
    if json is not None:
        body = to_json(json, "the request's body")
        request_headers.setdefault("content-type", "application/json")
    if isinstance(body, str):
        body = body.encode()
    if isinstance(body, bytes):
        request_headers["content-length"] = str(len(body))
        body = [body]
    elif read := getattr(body, "read", None):
        # Iterating over a file would yield lines of unbounded size.
        body = iter(lambda: read(64 << 10), b"")
    timeout_ms = None if timeout is None else to_milliseconds(timeout)
    return Response(*host.http.send(method.upper(), url, request_headers, body or (), timeout_ms))


def get(url: str, *, headers: Mapping[str, str] | None = None, timeout: Duration | None = None) -> Response:
    """Sends a GET request."""
    return request("GET", url, headers=headers, timeout=timeout)


def post(
    url: str, json: object, *, headers: Mapping[str, str] | None = None, timeout: Duration | None = None
) -> Response:
    """Sends a POST request with `json` as its body."""
    return request("POST", url, json=json, headers=headers, timeout=timeout)
