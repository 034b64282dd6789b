# /// script
# dependencies = ["marshmallow==4.4.0"]
# ///

from typing import Any

from marshmallow import Schema, fields, validate

from wasmill import Job, handler


class UserSchema(Schema):
    email = fields.Email(required=True)
    age = fields.Integer(validate=validate.Range(min=0))
    created = fields.AwareDateTime()


@handler
def load_user(_job: Job[Any]) -> dict[str, object]:
    user = UserSchema().load({"email": "ada@example.test", "age": "36", "created": "2030-01-02T03:04:05+01:00"})
    return {"user": UserSchema().dump(user), "errors": UserSchema().validate({"age": -1})}
