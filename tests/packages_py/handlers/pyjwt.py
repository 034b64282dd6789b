# /// script
# dependencies = ["pyjwt==2.16.0"]
# ///

from typing import Any

import jwt

from wasmill import Job, handler

KEY = "k" * 32


@handler
def issue_token(_job: Job[Any]) -> dict[str, object]:
    token = jwt.encode({"sub": "ada", "exp": 2**32}, KEY, "HS256")
    result: dict[str, object] = {"token": token, "claims": jwt.decode(token, KEY, ["HS256"])}
    try:
        jwt.decode(jwt.encode({"exp": 1}, KEY), KEY, ["HS256"])
    except jwt.ExpiredSignatureError as error:
        result["error"] = str(error)
    return result
