# /// script
# dependencies = ["xmltodict==1.1.1"]
# ///

from typing import Any

import xmltodict

from wasmill import Job, handler


@handler
def convert_feed(_job: Job[Any]) -> dict[str, object]:
    feed = xmltodict.parse('<feed version="2"><item id="1">é</item><item id="2"/></feed>')
    return {"feed": feed, "xml": xmltodict.unparse(feed, pretty=True)}
