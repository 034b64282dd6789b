"""Fills `os.environ` with the plugin's secrets, and the strings, numbers and booleans of its `[config]`."""

import os

from .sdk_host import read_secret


class _Variables(dict[bytes, bytes | None]):
    """A secret's value is None. It is requested on each access, so that no snapshot contains it."""

    def __getitem__(self, name: bytes) -> bytes:
        value = super().__getitem__(name)
        return read_secret(name.decode()).encode() if value is None else value


def install_environment(values: dict[str, str], secret_names: list[str], directory_names: list[str]) -> None:
    variables = _Variables(os.environb)
    # Packages look for their settings there, and `Path.home()` fails without it.
    variables[b"HOME"] = b"/.wasmill/tmp"
    if "tmp" in directory_names:
        variables[b"TMPDIR"] = b"/.wasmill/tmp"
    variables.update({name.encode(): value.encode() for name, value in values.items()})
    variables.update(dict.fromkeys(name.encode() for name in secret_names))
    os.environ._data = os.environb._data = variables  # type: ignore[attr-defined]
