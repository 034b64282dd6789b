# /// script
# dependencies = ["slack-sdk==3.53.0"]
# ///

from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.models.blocks import SectionBlock

from wasmill import Job, handler


@handler
def post_message(job: Job[Any]) -> dict[str, object]:
    client = WebClient("xoxb-1", base_url=f"{job.args['origin']}/slack/")
    response = client.chat_postMessage(channel="C1", text="Déployé", blocks=[SectionBlock(text="*Done*")])
    result: dict[str, object] = {"response": response.data}
    try:
        client.chat_postMessage(channel="absent", text="text")
    except SlackApiError as error:
        result["error"] = error.response["error"]
    return result
