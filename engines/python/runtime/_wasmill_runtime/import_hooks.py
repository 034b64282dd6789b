"""Replaces modules, and patches others when they are first imported, so that unused ones cost nothing."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Patch = Callable[[Any], None]


class _AliasLoader:
    def __init__(self, target_name: str) -> None:
        self._target_name = target_name

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._target_name)


class _PatchingLoader:
    def __init__(self, loader: Any, patch: Patch) -> None:
        self._loader, self._patch = loader, patch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._patch(module)


class _Finder:
    def __init__(self, aliases: Mapping[str, str], patches: Mapping[str, Patch]) -> None:
        self._aliases, self._patches = aliases, patches

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = None
        if name in self._aliases:
            spec = ModuleSpec(name, _AliasLoader(self._aliases[name]))  # type: ignore[arg-type]
        elif name in self._patches:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
            spec = next(filter(None, specs), None)
            if spec:
                spec.loader = _PatchingLoader(spec.loader, self._patches[name])
        return spec  # type: ignore[no-any-return]


def install_import_hooks(aliases: Mapping[str, str], patches: Mapping[str, Patch]) -> None:
    """`aliases` maps a module's name to that of its replacement."""
    sys.meta_path.insert(0, _Finder(aliases, patches))
    for name, patch in patches.items():
        if name in sys.modules:
            patch(sys.modules[name])
