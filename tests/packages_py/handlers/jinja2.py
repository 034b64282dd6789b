# /// script
# dependencies = ["jinja2==3.1.6"]
# ///

from typing import Any

import jinja2

from wasmill import Job, handler

SOURCES = {
    "base": "<ul>{% block items %}{% endblock %}</ul>",
    "invoice": "{% extends 'base' %}{% block items %}{% for item in items | sort(attribute='price') %}"
    "<li>{{ item.name }}: {{ '%.2f' | format(item.price) }}</li>{% endfor %}{% endblock %}",
}
TEMPLATE = jinja2.Environment(loader=jinja2.DictLoader(SOURCES), autoescape=True).get_template("invoice")


@handler
def render_invoice(_job: Job[Any]) -> dict[str, object]:
    return {"html": TEMPLATE.render(items=[{"name": "<b>", "price": 2.5}, {"name": "é", "price": 10}])}
