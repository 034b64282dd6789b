# /// script
# dependencies = ["pyyaml==6.0.5"]
# ///

from typing import Any

import yaml

from wasmill import Job, handler


@handler
def merge_settings(_job: Job[Any]) -> dict[str, object]:
    settings = yaml.safe_load("base: &base {retries: 3, name: é}\nproduction:\n  <<: *base\n  hosts: [a, b]\n")
    return {"settings": settings, "yaml": yaml.safe_dump(settings, allow_unicode=True)}
