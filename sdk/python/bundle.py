"""Archives a plugin with its packages: python bundle.py SOURCE_DIRECTORY PACKAGES_DIRECTORY OUTPUT_FILE.

It runs none of the plugin's code, and needs only Python 3.9.
"""

import os
import shutil
import sys
import zipfile
from collections.abc import Collection
from pathlib import Path

EXCLUDED_SOURCE_DIRECTORIES = ("test", "tests", "venv")
NATIVE_SUFFIXES = (".so", ".pyd", ".dylib")


def add_directory(archive: zipfile.ZipFile, root: Path, prefix: str, excluded_names: Collection[str]) -> None:
    """Skips hidden files, such as .env, and the top-level directories in `excluded_names`."""
    # Only the packages' bytecode comes from the engine.
    skipped_prefixes = (".",) if prefix == "packages" else (".", "__pycache__")
    for directory, subdirectories, names in os.walk(root):
        excluded = excluded_names if Path(directory) == root else ()
        subdirectories[:] = sorted(
            name for name in subdirectories if name not in excluded and not name.startswith(skipped_prefixes)
        )
        for name in sorted(names):
            if not name.startswith(".") and not name.endswith(NATIVE_SUFFIXES):
                path = Path(directory, name)
                # A ZipInfo has a fixed date, so that the same files give the same version.
                entry = zipfile.ZipInfo(f"{prefix}/{path.relative_to(root).as_posix()}")
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


def write_bundle(source_directory: Path, packages_directory: Path, output_path: Path) -> None:
    # Packages change less often than sources, and take longer to compress.
    packages_archive = packages_directory / ".archive.zip"
    if not packages_archive.exists():
        partial_path = packages_directory / f".archive.{os.getpid()}"
        with zipfile.ZipFile(partial_path, "w") as archive:
            add_directory(archive, packages_directory, "packages", ["bin"])
        partial_path.replace(packages_archive)
    shutil.copyfile(packages_archive, output_path)
    with zipfile.ZipFile(output_path, "a") as archive:
        add_directory(archive, source_directory, "app", EXCLUDED_SOURCE_DIRECTORIES)


if __name__ == "__main__":
    write_bundle(*map(Path, sys.argv[1:]))
