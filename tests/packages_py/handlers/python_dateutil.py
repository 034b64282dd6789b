# /// script
# dependencies = ["python-dateutil==4.0.0"]
# ///

from typing import Any

from dateutil import parser, rrule, tz
from dateutil.relativedelta import relativedelta

from wasmill import Job, handler


@handler
def schedule_invoices(_job: Job[Any]) -> dict[str, object]:
    start = parser.parse("31 January 2030 9:30 am").replace(tzinfo=tz.gettz("Europe/Berlin"))
    return {
        "next_month": (start + relativedelta(months=1)).isoformat(),
        "last_fridays": [day.isoformat() for day in rrule.rrulestr("FREQ=MONTHLY;BYDAY=-1FR;COUNT=3", dtstart=start)],
    }
