"""Adapts standard modules, and a few packages, to a sandbox without threads and sockets."""

import os
import sys
from collections.abc import Callable
from typing import Any

from . import operations, randomness
from .import_hooks import Patch, install_import_hooks

_ALIASES = {
    "_socket": "_wasmill_runtime.network.sockets",
    "select": "_wasmill_runtime.network.polling",
    "ssl": "_wasmill_runtime.network.tls",
    "_ssl": "_wasmill_runtime.network.tls",
}
_is_handler_loaded = False


def configure_logging() -> None:
    """Call it after the top-level code, whose own `basicConfig` takes precedence."""
    global _is_handler_loaded
    _is_handler_loaded = True
    if logging := sys.modules.get("logging"):
        logging.basicConfig(format="%(levelname)s %(message)s")


def _patch_logging(logging: Any) -> None:
    logging.root.setLevel(logging.INFO)
    if _is_handler_loaded:
        configure_logging()


def _patch_os(module: Any) -> None:
    for name in ("urandom", "getrandom"):
        if hasattr(module, name):
            setattr(module, name, randomness.guard_function(getattr(module, name)))


def _patch_time(time: Any) -> None:
    time.sleep = staticmethod(operations.sleep)


def _patch_tempfile(tempfile: Any) -> None:
    # The default search creates a file with a random name, which would defer the top-level code.
    tempfile._get_default_tempdir = lambda *_: os.environ.get("TMPDIR", "/tmp")


def _patch_threading(threading: Any) -> None:
    def reject_start(thread: Any) -> None:
        message = f"cannot start the thread {thread.name}: a job has no threads. Use asyncio or child jobs"
        # Some packages suppress the error, and then drop the work that the thread would do.
        print(message, file=sys.stderr)
        raise RuntimeError(message)

    threading.Thread.start = reject_start


def _patch_thread_pool(module: Any) -> None:
    def run_inline(executor: Any, function: Callable[..., object], /, *arguments: object, **options: object) -> Any:
        if executor._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if initialize := vars(executor).pop("_initialize", None):
            initialize()
        future = module._base.Future()
        try:
            future.set_result(function(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future

    def initialize_executor(
        executor: Any,
        max_workers: Any = None,
        thread_name_prefix: str = "",
        initializer: Any = None,
        initargs: Any = (),
    ) -> None:
        initialize_base(executor, max_workers, thread_name_prefix, initializer, initargs)
        executor._initialize = initializer and (lambda: initializer(*initargs))

    initialize_base = module.ThreadPoolExecutor.__init__
    module.ThreadPoolExecutor.__init__, module.ThreadPoolExecutor.submit = initialize_executor, run_inline


def _patch_asyncio(asyncio: Any) -> None:
    from .event_loop import EventLoop

    asyncio.EventLoop = asyncio.SelectorEventLoop = EventLoop
    asyncio.unix_events._UnixDefaultEventLoopPolicy._loop_factory = EventLoop


def _patch_anyio(backend: Any) -> None:
    async def run_inline(function: Callable[..., object], arguments: Any, *_: object, **_options: object) -> object:
        return await backend.asyncio.to_thread(function, *arguments)

    backend.AsyncIOBackend.run_sync_in_worker_thread = staticmethod(run_inline)


def _patch_urllib(request: Any) -> None:
    from .network.client_errors import convert_urllib_errors

    convert_urllib_errors(request)


def _patch_httpcore(exceptions: Any) -> None:
    from .network.client_errors import convert_httpcore_errors

    convert_httpcore_errors(exceptions)


_PATCHES: dict[str, Patch] = {
    "_random": randomness.track_generators,
    "anyio._backends._asyncio": _patch_anyio,
    "asyncio": _patch_asyncio,
    "concurrent.futures.thread": _patch_thread_pool,
    "httpcore._exceptions": _patch_httpcore,
    "httpcore2._exceptions": _patch_httpcore,
    "logging": _patch_logging,
    "os": _patch_os,
    "posix": _patch_os,
    "tempfile": _patch_tempfile,
    "threading": _patch_threading,
    "time": _patch_time,
    "urllib.request": _patch_urllib,
}


def install_patches() -> None:
    install_import_hooks(_ALIASES, _PATCHES)
