"""The imports of `wit/handler.wit`, by interface. The sandbox's entry point or a `Test` provides them."""

from typing import Any


class _Host:
    def __getattr__(self, interface: str) -> Any:
        raise RuntimeError(
            f"wasmill's {interface} interface is available only while a job runs. "
            "Use it inside the handler, and test the handler with wasmill.testing.Test"
        )


host = _Host()
