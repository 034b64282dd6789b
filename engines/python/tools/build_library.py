"""Writes the resources that make up /.wasmill/lib, and the list of provided packages, to WORK_DIRECTORY/library."""

import marshal
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from email.parser import BytesHeaderParser
from importlib.util import MAGIC_NUMBER
from itertools import groupby
from pathlib import Path

ENGINE_DIRECTORY = Path(__file__).resolve().parent.parent
LIBRARY_PATH = "/.wasmill/lib"
# Opening a file decompresses its whole resource, and larger resources compress better.
MAX_RESOURCE_BYTES = 96 << 10
# Tests, and modules that need a terminal, a display, pip or native code.
EXCLUDED_NAMES = {
    *("__hello__.py", "__phello__", "_ios_support.py", "antigravity.py", "ctypes", "curses", "ensurepip", "idlelib"),
    *("pydoc_data", "site-packages", "test", "tkinter", "turtle.py", "turtledemo", "venv"),
}

Files = dict[str, bytes]


def read_directory(directory: Path, prefix: str = "") -> Files:
    files = {}
    for path in directory.rglob("*"):
        parts = path.relative_to(directory).parts
        is_excluded = parts[0] in EXCLUDED_NAMES or "__pycache__" in parts or path.suffix in (".pyi", ".rst", ".typed")
        if not is_excluded and path.is_file():
            files[prefix + "/".join(parts)] = path.read_bytes()
    return files


def read_standard_library(cpython_directory: Path) -> Files:
    files = read_directory(cpython_directory / "source/Lib")
    # The Makefile's other variables describe the machine that ran the build.
    with (cpython_directory / "build/pyconfig.h").open() as header:
        variables = sysconfig.parse_config_h(header)
    version = sysconfig.get_python_version()
    abi = f"cpython-{version.replace('.', '')}-wasm32-wasi"
    variables |= {"ABIFLAGS": "", "EXT_SUFFIX": f".{abi}.so", "MULTIARCH": "wasm32-wasi", "SOABI": abi}
    variables |= {"TZPATH": f"{LIBRARY_PATH}/tzdata/zoneinfo", "VERSION": version}
    return files | {"_sysconfigdata__wasi_wasm32-wasi.py": f"build_time_vars = {variables!r}".encode()}


def read_packages(work_directory: Path) -> tuple[Files, list[str]]:
    """Also returns a requirement for each package with native code, which only the engine can provide."""
    files = read_directory(work_directory / "pydantic_core/python")
    files |= read_directory(work_directory / "tzdata/src/tzdata", "tzdata/")
    # maturin generates this file for a wheel.
    files["jiter/__init__.py"] = b"from .jiter import *\nfrom .jiter import __all__, __doc__\n"
    requirements = []
    for name in ("jiter", "pydantic_core", "tzdata"):
        version = BytesHeaderParser().parsebytes((work_directory / name / "PKG-INFO").read_bytes())["Version"]
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files[f"{name}-{version}.dist-info/METADATA"] = metadata.encode()
        if name != "tzdata":
            requirements.append(f"{name.replace('_', '-')}=={version}")
    return files, requirements


def compile_file(path: str, contents: bytes) -> tuple[str, bytes]:
    if not path.endswith(".py"):
        return path, contents
    code = compile(contents, f"{LIBRARY_PATH}/{path}", "exec", dont_inherit=True)
    # The rest of the header identifies the source, which is not installed.
    return f"{path}c", MAGIC_NUMBER + bytes(12) + marshal.dumps(code)


def pack_resources(files: Files) -> Iterator[tuple[str, bytes]]:
    """Each top-level module has its own resources, so that changing it changes no other file of `dist`."""
    manifest = []
    entries = sorted((path.partition("/")[0].partition(".")[0], path) for path in files)
    for module_name, group in groupby(entries, lambda entry: entry[0]):
        chunks = [bytearray()]
        for _, path in group:
            if chunks[-1] and len(chunks[-1]) + len(files[path]) > MAX_RESOURCE_BYTES:
                chunks.append(bytearray())
            manifest.append(f"{path}\t{module_name}.{len(chunks) - 1}\t{len(chunks[-1])}\t{len(files[path])}\n")
            chunks[-1] += files[path]
        yield from ((f"{module_name}.{index}", bytes(chunk)) for index, chunk in enumerate(chunks))
    yield "manifest", "".join(manifest).encode()


def build_library(work_directory: Path) -> None:
    if f'#define PY_VERSION "{sysconfig.get_python_version()}.' not in " ".join(
        (work_directory / "cpython/source/Include/patchlevel.h").read_text().split()
    ):
        sys.exit(f"BUILD_PYTHON is {sysconfig.get_python_version()}, which is not the version in sources.sha256")
    packages, requirements = read_packages(work_directory)
    files = read_standard_library(work_directory / "cpython") | packages
    files |= read_directory(ENGINE_DIRECTORY / "lib") | read_directory(ENGINE_DIRECTORY / "runtime")
    files |= read_directory(ENGINE_DIRECTORY / "../../sdk/python/wasmill", "wasmill/")

    output_directory = work_directory / "library"
    shutil.rmtree(output_directory, ignore_errors=True)
    (output_directory / "resources").mkdir(parents=True)
    for name, contents in pack_resources(dict(compile_file(path, files[path]) for path in sorted(files))):
        (output_directory / "resources" / name).write_bytes(contents)
    (output_directory / "provided-packages.txt").write_text("".join(f"{line}\n" for line in requirements))


if __name__ == "__main__":
    build_library(Path(sys.argv[1]))
