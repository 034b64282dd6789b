from typing import Any

from jinja2 import Template

from wasmill import Job, handler

RECEIPT = Template(
    "Dear {{ customer.name }}, order {{ id }} has: {% for item in items %}"
    "<li>{{ item.quantity }} of {{ item.title | upper }} at {{ '%.2f' % item.price }}</li>{% endfor %}",
    autoescape=True,
)


@handler
def render(job: Job[Any]) -> int:
    return len(RECEIPT.render(job.args))
