"""A failure to connect is reported when the client reads. These give it the type that the client's users expect."""

import contextlib
from collections.abc import Iterator
from typing import Any

from .exchange import ConnectError


def convert_urllib_errors(request: Any) -> None:
    open_url = request.AbstractHTTPHandler.do_open

    def open_with_url_error(*arguments: object, **options: object) -> Any:
        try:
            return open_url(*arguments, **options)
        except ConnectError as error:
            raise request.URLError(error) from None

    request.AbstractHTTPHandler.do_open = open_with_url_error


def convert_httpcore_errors(exceptions: Any) -> None:
    map_exceptions = exceptions.map_exceptions

    @contextlib.contextmanager
    def map_connect_errors(mapping: object) -> Iterator[None]:
        try:
            with map_exceptions(mapping):
                yield
        except exceptions.ReadError as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, ConnectError):
                cause = cause.__cause__
            if cause:
                raise exceptions.ConnectError(cause) from cause
            raise

    exceptions.map_exceptions = map_connect_errors
