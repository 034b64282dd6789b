"""Rejects a plugin for an import that would fail in a job, even one inside a function, and preloads the others.

A module that is not in the snapshot is imported again in every job.
"""

import os
import sys
from contextlib import suppress

from wasmill._run import registered_handlers

from . import host
from .import_scan import ImportScan, Reference, find_app_file
from .tracebacks import APP_DIRECTORY

_NO_SOCKETS = "a job has no sockets. Use an HTTP client or wasmill.sql"
_NO_THREADS = "a job has no threads or processes. Use asyncio or child jobs"
_UNSUPPORTED_NAMES = {
    **dict.fromkeys(["smtplib", "ftplib", "imaplib", "poplib", "socketserver", "http.server"], _NO_SOCKETS),
    **dict.fromkeys(["socket.create_connection", "socket.create_server", "socket.socket"], _NO_SOCKETS),
    **dict.fromkeys(["asyncio.open_connection", "asyncio.start_server"], _NO_SOCKETS),
    **dict.fromkeys(["subprocess", "multiprocessing", "threading.Thread", "threading.Timer"], _NO_THREADS),
    **dict.fromkeys(["asyncio.create_subprocess_exec", "asyncio.create_subprocess_shell"], _NO_THREADS),
    **dict.fromkeys(["concurrent.futures.ProcessPoolExecutor", "os.fork", "os.popen", "os.system"], _NO_THREADS),
}
# The modules that another one imports on first use, by its name.
_LAZY_DEPENDENCIES = {
    "wasmill.http": ["_wasmill_runtime.network.sdk_http"],
    "httpx": ["httpcore"],
    "httpx2": ["httpcore2"],
    "anyio": ["anyio._backends._asyncio"],
    "requests": ["netrc"],
    "socket": ["encodings.idna"],
}
# The same, by an identifier in the plugin's source.
_IDENTIFIER_DEPENDENCIES = {"async": "asyncio", "folder": "pathlib", "strptime": "_strptime"}


class UnsupportedImportError(ImportError):
    """Its message has the position of the import, so it is reported without a traceback."""


def _is_app_module(name: str) -> bool:
    root = name.partition(".")[0]
    if APP_DIRECTORY not in sys.path:
        return False
    # A directory without `__init__.py` has the lowest precedence.
    return bool(find_app_file(root) or (os.path.isdir(f"{APP_DIRECTORY}/{root}") and find_app_file(name)))


def _preload_module(name: str, member_names: list[str]) -> None:
    """Leaves the import to each job if the module's top-level code needs a job."""
    loaded_names, handler_count = set(sys.modules), len(registered_handlers)
    host.is_preloading = True
    try:
        __import__(name, fromlist=member_names)
    except host.JobRequired:
        # A module that did load may refer to a package that did not.
        for new_name in sys.modules.keys() - loaded_names:
            parts = new_name.split(".")
            has_parents = all(".".join(parts[:length]) in sys.modules for length in range(1, len(parts)))
            if not has_parents or _is_app_module(new_name):
                del sys.modules[new_name]
        del registered_handlers[handler_count:]
    finally:
        host.is_preloading = False


def _reject_unsupported(reference: Reference) -> None:
    for name, reason in _UNSUPPORTED_NAMES.items():
        # An attribute's owner may be a variable that only has the name of a module.
        is_match = reference.name == name or (reference.kind != "attribute" and reference.name.startswith(f"{name}."))
        if is_match and reference.is_required and not _is_app_module(name):
            raise UnsupportedImportError(f"{reference.position}: {name} is not supported, because {reason}")


def _check_import(reference: Reference) -> None:
    if reference.kind == "attribute":
        # A package may import a submodule on the first access to an attribute, as stripe does.
        owner, _, attribute = reference.name.partition(".")
        if hasattr(sys.modules.get(owner), "__getattr__") and owner not in sys.stdlib_module_names:
            with suppress(Exception):
                _preload_module(owner, [attribute])
        return
    module_name, _, member_name = reference.name.rpartition(".")
    try:
        if reference.kind == "member":
            _preload_module(module_name, [member_name])
        else:
            _preload_module(reference.name, [])
    except ImportError as error:
        if not reference.is_required:
            return
        if reference.name.partition(".")[0] in sys.stdlib_module_names:
            advice = "This part of the standard library is not supported"
        else:
            advice = (
                "List it under `dependencies` in the pyproject.toml of a project, which `wasmill new` creates. "
                "Packages with native code are not supported"
            )
        message = f"{reference.position}: cannot import {reference.name} ({error}). {advice}"
        raise UnsupportedImportError(message) from None


class ImportCheck:
    def __init__(self, handler_path: str, is_bundle: bool) -> None:
        scan = ImportScan(handler_path, is_bundle)
        self._references = scan.references
        self._dependencies = [name for key, name in _IDENTIFIER_DEPENDENCIES.items() if key in scan.identifiers]
        # A failed job needs these to format its traceback.
        self._dependencies += ["traceback", "tokenize"]
        names = {reference.name for reference in scan.references}
        self._is_order_significant = (
            scan.writes_environment
            or "load_dotenv" in scan.identifiers
            or bool(names & {"sys.path", "sys.modules", "sys.meta_path"})
        )

    def run_before_top_level(self) -> None:
        """Preloads the packages and standard modules, unless the top-level code can change how they load."""
        for reference in self._references:
            _reject_unsupported(reference)
        if not self._is_order_significant:
            self._check_imports(includes_app=False)

    def run_after_top_level(self) -> None:
        self._check_imports(includes_app=True)
        self._references = []

    def _check_imports(self, includes_app: bool) -> None:
        for reference in self._references:
            if includes_app or not self._is_in_app(reference.name):
                _check_import(reference)
        for name in self._dependencies:
            _check_import(Reference("", name, "module", False))
        for owner, names in _LAZY_DEPENDENCIES.items():
            for name in names if owner in sys.modules else ():
                _check_import(Reference("", name, "module", False))

    @staticmethod
    def _is_in_app(name: str) -> bool:
        return _is_app_module(name) or _is_app_module(name.rpartition(".")[0] or name)
