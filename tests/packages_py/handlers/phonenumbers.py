# /// script
# dependencies = ["phonenumbers==9.0.46"]
# ///

from typing import Any

import phonenumbers

from wasmill import Job, handler


@handler
def normalize_numbers(_job: Job[Any]) -> dict[str, object]:
    numbers = {
        region: phonenumbers.parse(text, region) for region, text in [("GB", "020 7946 0958"), ("US", "202-555-0142")]
    }
    return {
        region: [
            phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164),
            phonenumbers.is_valid_number(number),
        ]
        for region, number in numbers.items()
    }
