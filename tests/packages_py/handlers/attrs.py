# /// script
# dependencies = ["attrs==26.2.0"]
# ///

from typing import Any

import attrs

from wasmill import Job, handler


@attrs.frozen
class Item:
    name: str
    count: int = attrs.field(converter=int, validator=attrs.validators.gt(0))


@handler
def build_item(_job: Job[Any]) -> dict[str, object]:
    item = Item("bolt", "3")
    result: dict[str, object] = {"item": attrs.asdict(attrs.evolve(item, count=4)), "text": repr(item)}
    try:
        Item("bolt", 0)
    except ValueError as error:
        result["error"] = str(error)
    return result
