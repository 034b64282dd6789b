# /// script
# dependencies = ["arrow==1.4.0"]
# ///

from typing import Any

import arrow

from wasmill import Job, handler


@handler
def format_times(_job: Job[Any]) -> dict[str, object]:
    start = arrow.get("2030-03-30 12:00", "YYYY-MM-DD HH:mm", tzinfo="Europe/Paris")
    end = start.shift(days=2)
    return {"tokyo": end.to("Asia/Tokyo").isoformat(), "relative": end.humanize(start, locale="de")}
