# /// script
# dependencies = ["stripe==17.2.0"]
# ///

from typing import Any

import stripe

from wasmill import Job, handler


@handler
def create_customer(job: Job[Any]) -> dict[str, object]:
    client = stripe.StripeClient("sk_test_1", base_addresses={"api": f"{job.args['origin']}/stripe"})
    customer = client.v1.customers.create(
        {"email": "ada@example.test", "metadata": {"plan": "pro"}}, {"idempotency_key": "key-1"}
    )
    result: dict[str, object] = {
        "customer": [customer.id, customer.email, customer.metadata["plan"], customer.metadata["key"]]
    }
    try:
        client.v1.customers.retrieve("cus_absent")
    except stripe.InvalidRequestError as error:
        result["error"] = [error.http_status, error.user_message]
    return result
