# /// script
# dependencies = ["fastjsonschema==2.23.0"]
# ///

from typing import Any

import fastjsonschema

from wasmill import Job, handler

validate_schema = fastjsonschema.compile(
    {
        "type": "object",
        "required": ["email"],
        "properties": {"email": {"type": "string", "format": "email"}, "count": {"type": "integer", "default": 1}},
    }
)


@handler
def validate_contact(_job: Job[Any]) -> dict[str, object]:
    result: dict[str, object] = {"valid": validate_schema({"email": "ada@example.test"})}
    try:
        validate_schema({"email": "ada"})
    except fastjsonschema.JsonSchemaValueException as error:
        result["error"] = error.message
    return result
