"""Loads the handler and runs it. Each of the public functions ends by sending an outcome to the host."""

import io
import json
import operator
import sys
from _json import encode_basestring, make_encoder
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType
from typing import Any

from _wasmill import call_host

from wasmill._job import Job
from wasmill._json import decoder
from wasmill._run import Fail, Retry, Snooze, registered_handlers, run_awaitable, to_json

from . import host
from .environment import install_environment
from .host import cleanup_functions, discard_pending_work, send_request
from .import_check import ImportCheck, UnsupportedImportError
from .patches import configure_logging, install_patches
from .sdk_host import install_sdk_host
from .tracebacks import APP_DIRECTORY, escape_surrogates, format_exception

_MODULE_NAME = "handler"
_WARMUP_CALL_COUNT = 32
_scan_json = decoder.scan_once  # type: ignore[attr-defined]
_encode_json = make_encoder(None, json.JSONEncoder().default, encode_basestring, None, ":", ",", False, False, False)
_code: CodeType
_import_check: ImportCheck
_handler: Callable[[Job[Any]], object] | None = None


class _MissingHandlerError(TypeError):
    pass


def prepare(settings_json: str) -> None:
    """Does everything that precedes the top-level code, so that a job does not repeat it if that code is deferred."""
    global _code, _import_check
    try:
        host.is_taking_snapshot = True
        settings = json.loads(settings_json)
        is_bundle = not settings["file_name"].endswith(".py")
        path = f"{APP_DIRECTORY}/{'handler.py' if is_bundle else settings['file_name']}"
        # A single file is not importable, so a plugin named email.py does not shadow the standard module.
        sys.path[:] = [APP_DIRECTORY] * is_bundle + [entry for entry in sys.path if entry != APP_DIRECTORY]
        sys.argv[:] = [path]
        # Unbuffered, so that an interrupted job loses no output.
        log = io.FileIO(1, "w", closefd=False)
        sys.stdout = sys.stderr = io.TextIOWrapper(log, "utf-8", "backslashreplace", write_through=True)
        install_environment(**settings["environment"])
        install_patches()
        install_sdk_host()
        with open(path, "rb") as file:
            _code = compile(file.read(), path, "exec", dont_inherit=True)
        _import_check = ImportCheck(path, is_bundle)
        _import_check.run_before_top_level()
        _finish_snapshot()
    except BaseException as error:
        _report_error(error)


def evaluate() -> None:
    try:
        host.is_taking_snapshot = True
        _load_handler()
        _import_check.run_after_top_level()
        _specialize_run()
        _finish_snapshot()
    except BaseException as error:
        _report_error(error)


def run(args: str) -> None:
    # The host restores every page that a job writes to, even for a reference count, so this path touches few objects.
    try:
        result = (_handler or _load_handler())(Job(_scan_json(args.lstrip(), 0)[0]))
        if result is not None and hasattr(result, "__await__"):
            result = run_awaitable(result)
        try:
            text = "null" if result is None else "".join(_encode_json(result, 0))
        except (TypeError, ValueError, RecursionError):
            # It handles a `Decimal`, and explains an invalid value.
            text = to_json(result, "the result")
        call_host('"succeed"', text.encode("utf-8", "backslashreplace"))
    except BaseException as error:
        _report_error(error)
    if cleanup_functions:
        discard_pending_work()


def _load_handler() -> Callable[[Job[Any]], object]:
    global _handler
    path = _code.co_filename
    spec = spec_from_file_location(_MODULE_NAME, path, loader=SourceFileLoader(_MODULE_NAME, path))
    assert spec
    module = sys.modules[_MODULE_NAME] = module_from_spec(spec)
    try:
        exec(_code, vars(module))
    except BaseException:
        # A reused instance runs deferred top-level code again after a failure.
        registered_handlers[:] = [function for function in registered_handlers if function.__module__ != _MODULE_NAME]
        raise
    if len(registered_handlers) != 1:
        file_name = path.removeprefix(f"{APP_DIRECTORY}/")
        raise _MissingHandlerError(
            f"{file_name} must mark one function with @handler, and it marks {len(registered_handlers)}"
        )
    configure_logging()
    _handler = registered_handlers[0]
    return _handler


def _specialize_run() -> None:
    """The interpreter rewrites a function's bytecode during its first calls, which would happen in every job."""
    global _handler, call_host
    discard_pending_work()
    originals = _handler, call_host
    _handler, call_host = lambda job: job.args, operator.is_
    for _ in range(_WARMUP_CALL_COUNT):
        run("{}")
        run("null")
    _handler, call_host = originals


def _finish_snapshot() -> None:
    discard_pending_work()
    host.is_taking_snapshot = False
    # The interpreter then collects the garbage and freezes the heap.
    send_request("succeed")


def _report_error(error: BaseException) -> None:
    match error:
        case Snooze():
            send_request({"snooze": error.delay_ms})
        case Fail():
            send_request({"fail": escape_surrogates(error)})
        case Retry():
            send_request({"retry": {"message": escape_surrogates(error), "delay_ms": error.delay_ms}})
        case UnsupportedImportError() | _MissingHandlerError():
            send_request({"retry": {"message": escape_surrogates(error)}})
        case _:
            # The error has to reach the host even if formatting it imports a module that reads a secret.
            host.is_taking_snapshot = False
            send_request({"retry": {"message": format_exception(error)}})
