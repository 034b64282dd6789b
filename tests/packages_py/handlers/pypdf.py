# /// script
# dependencies = ["pypdf==7.5.0"]
# ///

import io
from typing import Any

from pypdf import PdfReader, PdfWriter

from wasmill import Job, handler


@handler
def merge_documents(_job: Job[Any]) -> dict[str, object]:
    first, merged, writer = io.BytesIO(), io.BytesIO(), PdfWriter()
    writer.add_blank_page(200, 300).rotate(90)
    writer.write(first)
    writer = PdfWriter()
    for _ in range(2):
        writer.append(first)
    writer.add_metadata({"/Title": "Résumé"})
    writer.encrypt("password", algorithm="RC4-128")
    writer.write(merged)
    reader = PdfReader(merged, password="password")
    return {
        "title": reader.metadata.title,
        "pages": [[page.rotation, int(page.mediabox.width)] for page in reader.pages],
    }
