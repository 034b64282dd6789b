# /// script
# dependencies = ["beautifulsoup4==4.15.0"]
# ///

from typing import Any

from bs4 import BeautifulSoup

from wasmill import Job, handler

PAGE = '<meta charset="latin-1"><ul class="menu"><li><a href="/a">Café &amp; bar</a><li><a>none</a></ul>'.encode(
    "latin-1"
)


@handler
def extract_links(_job: Job[Any]) -> dict[str, object]:
    page = BeautifulSoup(PAGE, "html.parser")
    return {
        "links": [[link["href"], link.get_text()] for link in page.select("ul.menu a[href]")],
        "text": page.get_text("|"),
    }
