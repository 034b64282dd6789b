"""Fails if the modules of any Rust crate in the repository import each other in a cycle."""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
COMMENT_OR_STRING = re.compile(r'//[^\n]*|r(#+)".*?"\1|\'(?:\\.|[^\'\\])\'|"(?:\\.|[^"\\])*"', re.DOTALL)
BRACE_GROUP = re.compile(r"((?:\w+::)+)\{([^{}]*)\}")
PATH = re.compile(r"(?<![\w:$])\w+(?:::\w+)+")


def get_module(relative_path: Path) -> Module:
    parts = relative_path.with_suffix("").parts
    return parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts


def expand_group(group: re.Match[str]) -> str:
    return ",".join(group[1] + item.strip() for item in group[2].split(",") if item.strip())


def find_imports(source: str, importer: Module, modules: set[Module]) -> Iterator[Module]:
    source = COMMENT_OR_STRING.sub("", TEST_MODULE.sub("", source))
    while BRACE_GROUP.search(source):
        source = BRACE_GROUP.sub(expand_group, source)
    for path in PATH.findall(source.replace("::*", "::self")):
        names = path.split("::")
        if names[0] not in ("crate", "super", "self") and (*importer, names[0]) not in modules:
            continue
        imported = importer
        for name in names:
            if name in ("crate", "super"):
                imported = imported[:-1] if name == "super" else ()
            elif (*imported, name) in modules:
                imported = (*imported, name)
            elif name != "self":
                break
        yield imported


def find_cycle(source_directory: Path) -> list[Module] | None:
    files = {get_module(path.relative_to(source_directory)): path for path in source_directory.rglob("*.rs")}
    graph: defaultdict[Module, set[Module]] = defaultdict(set)
    for importer, path in files.items():
        for imported in set(find_imports(path.read_text(), importer, set(files))) - {importer}:
            graph[importer].add(imported)
            # Two directories must not import each other either, even through different files.
            for depth, (left, right) in enumerate(zip(importer, imported, strict=False), start=1):
                if left != right:
                    graph[(*importer[:depth], "*")].add((*imported[:depth], "*"))
                    break
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return None


def main() -> int:
    manifests = subprocess.check_output(["git", "ls-files", "*/Cargo.toml"], text=True).splitlines()
    cycle_count = 0
    for source_directory in (Path(manifest).with_name("src") for manifest in manifests):
        if cycle := find_cycle(source_directory):
            names = " -> ".join("::".join(("crate", *module)) for module in cycle)
            print(f"{source_directory} has an import cycle: {names}", file=sys.stderr)
            cycle_count += 1
    return min(cycle_count, 1)


if __name__ == "__main__":
    sys.exit(main())
