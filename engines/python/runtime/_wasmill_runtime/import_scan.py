"""Lists the imports of a plugin's modules without running them."""

import ast
import os
from collections.abc import Iterator
from importlib.util import resolve_name
from typing import Literal, NamedTuple

from .tracebacks import APP_DIRECTORY

# A branch that tests one of these may never run in a job.
_CONDITION_NAMES = {"TYPE_CHECKING", "__name__", "platform", "version_info"}
_IMPORT_ERROR_NAMES = {"ImportError", "ModuleNotFoundError"}


class Reference(NamedTuple):
    """An imported module, a name that is imported from one, or an attribute such as `threading.Thread`."""

    position: str
    name: str
    kind: Literal["module", "member", "attribute"]
    is_required: bool
    """False if the code handles an `ImportError`, or may never run."""


def find_app_file(module_name: str) -> str | None:
    stem = f"{APP_DIRECTORY}/{module_name.replace('.', '/')}"
    return next(filter(os.path.isfile, (f"{stem}/__init__.py", f"{stem}.py")), None)


def _list_children(node: ast.AST) -> Iterator[ast.AST]:
    for field in node._fields:
        value = getattr(node, field, None)
        yield from (child for child in (value if isinstance(value, list) else [value]) if isinstance(child, ast.AST))


def _list_identifiers(root: ast.AST) -> set[str]:
    identifiers, nodes = set(), [root]
    for node in nodes:
        nodes += _list_children(node)
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                identifiers.add(name)
            case ast.AsyncFunctionDef():
                identifiers.add("async")
    return identifiers


class ImportScan:
    """Follows imports from the handler's file, so it skips the plugin's tests and scripts."""

    def __init__(self, handler_path: str, is_bundle: bool) -> None:
        self.references: list[Reference] = []
        self.identifiers: set[str] = set()
        self.writes_environment = False
        self._is_bundle = is_bundle
        self._scanned_paths: set[str] = set()
        self._scan_file(handler_path, is_required=True)

    def _scan_file(self, path: str, is_required: bool) -> None:
        if path in self._scanned_paths:
            return
        self._scanned_paths.add(path)
        with open(path, "rb") as file:
            tree = compile(file.read(), path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.AST)
        self.identifiers |= _list_identifiers(tree)
        # A stack, because a long expression would exceed the recursion limit.
        stack = [(tree, is_required)]
        while stack:
            stack += reversed(self._scan_node(path.removeprefix(f"{APP_DIRECTORY}/"), *stack.pop()))

    def _scan_node(self, file_name: str, node: ast.AST, is_required: bool) -> list[tuple[ast.AST, bool]]:
        """Returns the children to scan."""
        position = f"{file_name}, line {getattr(node, 'lineno', 1)}"
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    self._add_import(position, alias.name, "module", is_required)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                package = ".".join(file_name.split("/")[:-1])
                if package or not level:
                    base = resolve_name("." * level + (module or ""), package)
                    self._add_import(position, base, "module", is_required)
                    for alias in aliases:
                        self._add_import(position, f"{base}.{alias.name}", "member", is_required)
            case ast.Subscript(value=ast.Attribute(attr="environ") | ast.Name(id="environ"), ctx=ast.Store()):
                self.writes_environment = True
            case ast.Attribute(value=ast.Attribute(attr="environ") | ast.Name(id="environ"), attr=method):
                self.writes_environment |= method in ("setdefault", "update")
            case ast.Attribute(value=ast.Name(id=owner), attr=attribute) if is_required:
                self.references.append(Reference(position, f"{owner}.{attribute}", "attribute", True))
            case ast.If(test=test, orelse=orelse) if names := _list_identifiers(test) & _CONDITION_NAMES:
                if names & {"TYPE_CHECKING", "__name__"}:
                    return [(child, False) for child in orelse]
                is_required = False
            case ast.Try(handlers=handlers):
                caught_types = (handler.type for handler in handlers if handler.type)
                is_required &= not any(_list_identifiers(caught) & _IMPORT_ERROR_NAMES for caught in caught_types)
            case ast.With(items=items):
                is_required &= not any(_list_identifiers(item) & _IMPORT_ERROR_NAMES for item in items)
        return [(child, is_required) for child in _list_children(node)]

    def _add_import(self, position: str, name: str, kind: Literal["module", "member"], is_required: bool) -> None:
        self.references.append(Reference(position, name, kind, is_required))
        parts = name.split(".")
        for length in range(1, len(parts) + 1):
            if self._is_bundle and (path := find_app_file(".".join(parts[:length]))):
                self._scan_file(path, is_required)
