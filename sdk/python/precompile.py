"""A handler that compiles installed packages to bytecode. Only the engine's own CPython writes the right version."""

import compileall
from py_compile import PycInvalidationMode

from wasmill import Job, folder, handler


@handler
def compile_packages(_: Job[object]) -> None:
    # A file with a syntax error is skipped, and fails only if something imports it.
    compileall.compile_dir(
        folder("packages"), ddir="/.wasmill/packages", quiet=2, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH
    )
