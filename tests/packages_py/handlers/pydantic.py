# /// script
# dependencies = ["pydantic==2.14.4"]
# ///

from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from wasmill import Job, handler


class Order(BaseModel):
    id: int = Field(gt=0)
    total: Decimal
    due: date


@handler
def validate_order(_job: Job[Any]) -> dict[str, object]:
    order = Order.model_validate_json('{"id": "7", "total": "19.90", "due": "2030-01-02"}')
    result: dict[str, object] = {
        "order": order.model_dump(mode="json"),
        "schema": Order.model_json_schema()["required"],
    }
    try:
        Order.model_validate({"id": 0, "total": "a"})
    except ValidationError as error:
        result["errors"] = [[item["loc"], item["type"]] for item in error.errors()]
    return result
