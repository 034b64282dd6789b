# /// script
# dependencies = ["babel==2.19.0"]
# ///

from datetime import date
from typing import Any

from babel import dates, numbers

from wasmill import Job, handler


@handler
def localize_invoice(_job: Job[Any]) -> dict[str, object]:
    return {
        locale: [
            numbers.format_currency(1234567.5, "EUR", locale=locale),
            dates.format_date(date(2030, 1, 2), "full", locale),
        ]
        for locale in ("de_DE", "en_IN", "ja_JP")
    }
