# /// script
# dependencies = ["reportlab==5.2.0"]
# ///

import io
from typing import Any

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from wasmill import Job, handler


@handler
def render_invoice(_job: Job[Any]) -> dict[str, object]:
    output = io.BytesIO()
    document = SimpleDocTemplate(output, pageCompression=0)
    document.build(
        [Paragraph("Invoice", getSampleStyleSheet()["Title"]), Table([["bolt", index] for index in range(80)])]
    )
    return {"page_count": document.page, "has_title": b"(Invoice)" in output.getvalue()}
