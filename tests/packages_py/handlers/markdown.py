# /// script
# dependencies = ["markdown==3.11.5"]
# ///

from typing import Any

import markdown

from wasmill import Job, handler

DOCUMENT = "# Résumé\n\n*a* [link](/b)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\nx = 1\n```\n"


@handler
def render_document(_job: Job[Any]) -> dict[str, object]:
    return {"html": markdown.markdown(DOCUMENT, extensions=["tables", "fenced_code", "toc"])}
