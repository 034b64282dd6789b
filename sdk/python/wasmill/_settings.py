"""Access to the settings in the plugin's .toml."""

import json
from typing import TYPE_CHECKING, Any

from ._host import host

if TYPE_CHECKING:
    from pathlib import Path


def config() -> dict[str, Any]:
    """Returns the `[config]` table."""
    return dict(json.loads(host.config.get()))


def secret(name: str) -> str:
    """Returns the value of `name` under `[secrets]`. The host redacts it in the attempt's log, error and result."""
    return str(host.secrets.get(name))


def folder(name: str) -> "Path":
    """Returns the path of the directory that `[files.NAME]` grants as `name`."""
    # Imported here, so that a plugin without files does not load it.
    from pathlib import Path

    return Path(host.files.folder(name))
