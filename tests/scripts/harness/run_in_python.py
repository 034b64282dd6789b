"""Runs a handler in native CPython for comparison: run_in_python.py SOURCE ARGS_JSON. It prints the result as JSON."""

import importlib.util
import inspect
import os
import sys
from pathlib import Path


def run_handler(source: str, args: str) -> str:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "sdk/python"))
    from wasmill import Job
    from wasmill._json import parse_json
    from wasmill._run import registered_handlers, run_awaitable, to_json

    # The mock servers are on loopback.
    os.environ["no_proxy"] = "*"
    spec = importlib.util.spec_from_file_location("handler", source)
    assert spec and spec.loader
    module = sys.modules["handler"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    [handler] = registered_handlers
    result = handler(Job(parse_json(args)))
    return to_json(run_awaitable(result) if inspect.isawaitable(result) else result, "the result")


if __name__ == "__main__":
    # Packages log to stdout too, so the result is the last line.
    sys.stdout.buffer.write(f"\n{run_handler(*sys.argv[1:])}\n".encode())
